"""The floor of the GPU's benchmarks: a CUPTI client that throws its records away."""

import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "cuda" / "discard.c"
DISCARDING = "CUPTI, discarding"


def build_discarding(folder: Path) -> list[str]:
    """Returns the words to put before the client's settings and a program."""
    nvcc = shutil.which("nvcc")
    if not nvcc:
        raise SystemExit("nvcc is not on the PATH")
    toolkit = Path(nvcc).resolve().parent.parent
    cupti = min(toolkit.rglob("libcupti.so.??"), default=None)
    if not cupti:
        raise SystemExit(f"{toolkit} has no CUPTI")
    library = folder / "discard.so"
    linking = [f"-I{toolkit}/extras/CUPTI/include", f"-Xlinker={cupti},-rpath,{cupti.parent}"]
    words = ["-O2", "-shared", "-Xcompiler=-fPIC", "-o", str(library), str(SOURCE), *linking]
    subprocess.run([nvcc, *words], check=True)
    return ["env", f"CUDA_INJECTION64_PATH={library}"]
