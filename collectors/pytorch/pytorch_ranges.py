"""Makes ranges of PyTorch's modules and backward passes, of which it tells no observer.

injection.c runs this inside the program, in the middle of `import torch`. No fault here may reach
the program.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import weakref
from typing import Any, Callable

collector = ctypes.PyDLL(None)
begin = ctypes.PYFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p)(("trace_pytorch_begin", collector))
end = ctypes.PYFUNCTYPE(None, ctypes.c_uint64)(("trace_pytorch_end", collector))
observe = ctypes.PYFUNCTYPE(ctypes.c_bool)(("trace_pytorch_observe", collector))
give_up = ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(("trace_pytorch_give_up", collector))

# By id, since a module may define its own equality. The reference takes the entry away with it.
module_names: dict[int, tuple[bytes, Any]] = {}


def name_modules(module: Any, path: str, is_root: bool = False) -> None:
    key = id(module)
    if module is None or key in module_names:
        return
    name = path if is_root else f"{path} ({type(module).__name__})"
    forget = functools.partial(module_names.pop, key)
    module_names[key] = name.encode(errors="replace"), weakref.ref(module, forget)
    for part, child in list(vars(module).get("_modules", {}).items()):
        name_modules(child, f"{path}.{part}")


def name_of(module: Any) -> bytes:
    if id(module) not in module_names:
        try:
            name_modules(module, type(module).__name__, is_root=True)
        except Exception:
            return b"Module"
    return module_names[id(module)][0]


def in_range(function: Callable[..., Any], name: bytes | None) -> Callable[..., Any]:
    """Without a name, the range has that of the module which is the first argument."""
    torch = sys.modules["torch"]

    @functools.wraps(function)
    def traced(*arguments: Any, **keywords: Any) -> Any:
        # torch.compile takes this for a constant, and so leaves the rest out of its graph.
        if torch.compiler.is_compiling():
            return function(*arguments, **keywords)
        event = begin(name or name_of(arguments[0]))
        try:
            return function(*arguments, **keywords)
        finally:
            end(event)

    own_code.append(traced.__code__)
    return traced


own_code = [name_modules.__code__, name_of.__code__]


def follow_torch(_: Any) -> None:
    torch = sys.modules["torch"]
    release = tuple(int(part) for part in torch.version.__version__.split(".")[:2])
    if not (2, 3) <= release < (3, 0):
        give_up(b"they need PyTorch 2.3 or a later release of version 2")
    elif observe():
        torch.nn.Module._call_impl = in_range(torch.nn.Module._call_impl, None)
        torch.autograd.backward = in_range(torch.autograd.backward, b"backward")


def hide_from_compiler(eval_frame: Any) -> None:
    """Else torch.compile would compile our one function anew for each module, until it gave up."""
    for code in [*own_code, ImportWatcher.find_spec.__code__, is_imported.__code__]:
        eval_frame.skip_code(code)


class ImportWatcher:
    """Finds no module itself. At each import it looks for those that have been completed."""

    def __init__(self) -> None:
        self.awaited = [
            (("torch.nn", "torch.autograd"), follow_torch),
            (("torch._dynamo.eval_frame",), hide_from_compiler),
        ]

    def find_spec(self, *_: Any, **__: Any) -> None:
        if self.awaited and all(map(is_imported, self.awaited[0][0])):
            try:
                names, act = self.awaited.pop(0)
                act(sys.modules[names[0]])
            except Exception as error:
                give_up(repr(error).encode(errors="replace"))


def is_imported(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return spec is not None and not getattr(spec, "_initializing", False)


sys.meta_path.insert(0, ImportWatcher())
