#!/usr/bin/env python3
"""Lists the CUDA runtime's error codes for errors.c.

Usage: runtime_errors.py PATH/driver_types.h
"""

import re
import sys
from pathlib import Path

header = Path(sys.argv[1]).read_text(encoding="latin-1")
found = re.findall(r"^\s*(cudaError\w+)\s*=\s*(\d+)", header, re.MULTILINE)
if not found:
    raise SystemExit(f"{sys.argv[1]} has no error codes")
for number, name in {number: name for name, number in found}.items():
    print(f"RUNTIME_ERROR({name}, {number})")
