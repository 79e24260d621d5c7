"""How the GA's functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


def compiled(function: F, *, reorder_sums: bool = False) -> F:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    `reorder_sums` lets a sum vectorise, which makes its last bit depend on the processor.
    """
    # numba watches only the file that defines a function. The digest in the name retires the
    # cached loop when an operator in another file changes.
    function.__qualname__ += f"_{SOURCE_DIGEST[:8]}"
    flags = {"contract", "reassoc"} if reorder_sums else {"contract"}
    jit = numba.njit(nogil=True, error_model="numpy", fastmath=flags, no_cfunc_wrapper=True)
    dispatcher = jit(function)
    with suppress(RuntimeError, AttributeError):  # no writable folder, or NUMBA_DISABLE_JIT
        dispatcher.enable_caching()
    return cast(F, dispatcher)
