"""Clean the large-scale CMB with a genetic-algorithm internal linear combination."""

import lazy_loader

__version__ = "0.3.0"

# __init__.pyi lists the public names. Each is imported on first use: healpy and numba take a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
