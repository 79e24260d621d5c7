"""Clean the large-scale CMB with a genetic-algorithm internal linear combination."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# healpy and NumPy each keep threads that spin while idle. Small transforms and small products take
# turns here, so the spinning slows both several times over. This changes no result.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")

if TYPE_CHECKING:
    from .cells import latitude_zones as latitude_zones
    from .cleaning import clean as clean
    from .cleaning import sweep as sweep
    from .errors import InputError as InputError
    from .loading import load_sky as load_sky
    from .montecarlo import monte_carlo as monte_carlo
    from .result import Result as Result
    from .simulation import Simulator as Simulator
    from .sky import Sky as Sky
    from .sky import reduced_variance as reduced_variance
    from .study import Study as Study
    from .writing import save as save

# Each name's module is imported on first use: healpy and numba take over a second.
_HOMES = {
    "InputError": "errors",
    "Result": "result",
    "Simulator": "simulation",
    "Sky": "sky",
    "Study": "study",
    "clean": "cleaning",
    "latitude_zones": "cells",
    "load_sky": "loading",
    "monte_carlo": "montecarlo",
    "reduced_variance": "sky",
    "save": "writing",
    "sweep": "cleaning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gailc' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
