"""Genetic algorithms for any function of a batch of vectors. Nothing here knows of the CMB."""

from ..algorithm import Encoding, offset_binary, sign_magnitude
from .costs import Cost, Quadratic, checked, on_axes
from .paper import Outcome, Settings, Trace, evolve
from .restarts import minimize
