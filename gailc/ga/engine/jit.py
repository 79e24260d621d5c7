"""How the engine's functions are compiled and cached, and two helpers for their arrays."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from ... import algorithm

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
SOURCES = [Path(algorithm.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()


def compiled(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    If Python calls the function, it must return at most one number or one array. A Ctrl-C that is
    pending while numba builds a tuple of arrays gives a SystemError, or a segmentation fault.
    """
    # numba watches only the file that defines a function. The digest in the name retires the
    # cached loop when an operator in another file changes.
    function = cast(F, FunctionType(function.__code__, function.__globals__))  # a copy, to rename
    function.__qualname__ += f"_{SOURCE_DIGEST[:8]}"
    dispatcher: Any = numba.njit(fastmath={"contract"}, **OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder
        dispatcher.enable_caching()
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """Compile as part of each caller, which is quicker than compiling apart where callers are few."""
    return cast(F, numba.njit(inline="always")(function))


def compilable(function: F) -> F:
    """Leave a function as it is for Python, but let compiled code call it too."""
    return cast(F, register_jitable(function))


@compiled
def aligned_words(count: int) -> np.ndarray:
    """Empty 64-bit words that start on a cache line, so that no vector access straddles two."""
    spare = np.empty(count + 8, np.uint64)
    start = (8 - np.int64(spare.ctypes.data) // 8) & 7
    return spare[start : start + count]


@compiled
def below(values: np.ndarray, limit: float) -> np.ndarray:
    """`np.flatnonzero(values < limit)`, without branches."""
    indices, count = np.empty(len(values), np.uint32), np.uint64(0)
    for i in range(len(values)):
        indices[count] = i
        count += np.uint64(values[i] < limit)
    return indices[:count]
