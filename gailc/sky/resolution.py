"""The resolution that every band is brought to (section 2)."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from .. import harmonics
from ..errors import MAX_NSIDE, InputError, check_count, check_nside
from ..parallel import cached_property
from .theory import pixel_window
from .units import in_unit, map_in_uk

PAPER_NSIDE, PAPER_BEAM_DEG, PAPER_LMAX = 16, 9.0, 32
ERASED_ELL_TIMES_DEG = 700  # from this ℓ on, a beam's b_ℓ is under 1e-6


@dataclass(frozen=True)
class Resolution:
    """Pixels, Gaussian beam and band limit. `Resolution.of()` is the paper's: 16, 9° and 32."""

    nside: int
    beam_deg: float
    lmax: int

    @classmethod
    def of(
        cls, nside: int | None = None, beam_deg: float | None = None, lmax: int | None = None
    ) -> "Resolution":
        """Check the settings. Those left out scale with the others, in the paper's proportions."""
        nside = PAPER_NSIDE if nside is None else nside
        check_nside(nside, 2, MAX_NSIDE)
        lmax = 2 * nside if lmax is None else lmax
        check_count(f"lmax (at nside {nside})", lmax, 2, 2 * nside)
        if beam_deg is None:
            beam_deg = PAPER_BEAM_DEG * PAPER_NSIDE / nside
        beam_deg = in_unit(beam_deg, "deg", "beam_deg")
        widest = ERASED_ELL_TIMES_DEG / lmax
        if not (isinstance(beam_deg, Real) and 0 <= float(beam_deg) <= widest):
            raise InputError(
                f"beam_deg must be from 0 to {widest:.3g} degrees, not {beam_deg!r}: "
                f"a wider beam erases ℓ = {lmax}."
            )
        return cls(int(nside), float(beam_deg), int(lmax))

    @property
    def npix(self) -> int:
        return 12 * self.nside**2

    @property
    def ells(self) -> np.ndarray:
        """The multipole of each mode."""
        return harmonics.ells(self.lmax)

    @cached_property
    def window(self) -> np.ndarray:
        """B_ℓ P_ℓ of Eq. 16, for each mode."""
        beam = harmonics.gaussian_beam(self.beam_deg, self.lmax)
        return (beam * pixel_window(self.nside, self.lmax))[self.ells]

    def to_maps(self, modes: np.ndarray) -> np.ndarray:
        """Apply the beam and pixel window, and synthesise."""
        return harmonics.synthesise(modes * self.window, self.nside)

    def to_qu(self, e: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Q and U (COSMO sign) from E and B modes, with polarisation's beam and pixel window."""
        beam = harmonics.gaussian_beam(self.beam_deg, self.lmax, spin=2)
        window = (beam * pixel_window(self.nside, self.lmax, spin=2))[self.ells]
        return harmonics.synthesise_qu(e * window, b * window, self.nside)

    def to_modes(self, maps: np.ndarray) -> np.ndarray:
        """The inverse of `to_maps`."""
        maps = map_in_uk(maps)
        if maps.shape[-1:] != (self.npix,) or harmonics.is_missing(maps).any():
            raise InputError(
                f"Expected whole maps of {self.npix} pixels (Nside {self.nside}) with no NaN, UNSEEN "
                f"or masked pixels; got shape {maps.shape}. Sky.from_maps prepares other maps, "
                "and result.cl is a partial sky's spectrum."
            )
        return harmonics.analyse(maps, self.lmax) / self.window
