"""The two checks that refuse a sky: each band must hold the CMB once, and their sum must hold it."""

import numpy as np

from ..errors import InputError
from .probe import GROSS, SIGMAS, Measured, Probe

TINY = 1e-9  # stands for an error of zero, so that we can divide by it
ENOUGH_BANDS = 4  # to show the CMB and each kind of foreground apart
CAUSES = {
    "T": "unit (K_CMB or K_RJ), frequency, beam and frame",
    "E": "unit (K_CMB or K_RJ), frequency, beam, frame, columns and sign of U (COSMO or IAU)",
}
SHARED_CAUSES = {
    "T": "Is part of the sky missing, or is the theory wrong?",
    "E": "Is the sign of U wrong (polcconv: COSMO or IAU), were Q and U rotated as if they were "
    "scalars, is part of the sky missing, or is the theory wrong?",
}
WAY_OUT = "restraint=0 skips this check."


def check_each_band(probe: Probe, names: tuple[str, ...]) -> None:
    """Refuse a band whose product with the ILC of the others is far from that ILC's own power."""
    holders = np.flatnonzero(probe.bands * probe.cmb).tolist()
    gains = {band: found for band in holders if len(holders) > 1 and (found := _gain(probe, band))}
    is_halved = probe.power(probe.reference()) < min(1, probe.theory) / 2
    if probe.field == "T" and len(gains) == 1 and is_halved:
        # The CMB is cancelled with this band and back without it, so foregrounds cannot excuse it.
        gains = {band: Measured(gain, TINY) for band, (gain, _) in gains.items() if gain >= -GROSS}
    off = {band: (abs(gain - 1) - GROSS) / error for band, (gain, error) in gains.items()}
    if max(off.values(), default=0) > 1:
        band = max(off, key=lambda band: off[band])
        gain, error = gains[band]
        fault = f"seems to hold {gain:.2f} times the CMB of the others"
        if abs(gain) < max(GROSS, error):
            fault = "holds no CMB like that of the others"
        raise InputError(
            f"Band {names[band]} {fault}, in {probe.field}. Check its {CAUSES[probe.field]}. If it "
            f"only traces a foreground, declare it with `template: true`. {WAY_OUT}"
        )


def check_power(probes: list[Probe], lmax: int) -> None:
    """Refuse bands that lack the CMB's power together, even with their gain errors nulled.

    `probes` come sharpest first. Beyond `lmax` the maps may end, or their beams be only roughly
    known. So those ranges are asked only if the analysis's own cannot show the CMB.
    """
    asked = [next(probe for probe in probes if probe.span[1] <= lmax)]
    if asked[0].may_lack_cmb():
        asked.append(next((probe for probe in probes if not probe.may_lack_cmb()), probes[0]))
    for probe in asked:
        plain, nulled = probe.reference(), probe.reference(nulled=[probe.gain_errors()])
        if probe.field == "E" and probe.is_empty():  # as in a null test
            continue
        if max(probe.power(plain), probe.power(nulled)) < probe.allowed(plain)[0]:
            found = f"{max(probe.power(plain), 0):.0%} of the CMB's power in {probe.field}"
            raise no_cmb_error(probe.field, found)
        exact = probe.reference(0)  # of B: what it leaves is noise, or the same in every band
        if exact @ probe.null @ exact > max(1, probe.noise(exact) / GROSS):
            raise no_cmb_error(probe.field, "more power in B than the CMB has in E")


def no_cmb_error(field: str, found: str) -> InputError:
    return InputError(
        f"The cleaned bands hold {found}, and no single band can be blamed. "
        f"{SHARED_CAUSES[field]} Otherwise check each band's {CAUSES[field]}, and declare any "
        f"that holds no CMB with `template: true`. {WAY_OUT}"
    )


def _gain(probe: Probe, band: int) -> Measured | None:
    """The band's gain and the most that it can be off by, unless the others show no CMB."""
    others, alone = probe.without(band), np.eye(len(probe.bands))[band]
    own, holders = np.diag(probe.total), np.flatnonzero(others.bands * probe.cmb)
    if own[band] < GROSS and own[holders].min() > 1 - GROSS:
        return Measured(0.0, TINY)  # it is too faint to hold the CMB, however noisy the others are
    weights = others.reference()
    if abs(np.median(probe.gains(weights)[holders]) - 1) > 2 * GROSS:
        return None
    least, most = probe.allowed(weights)
    if not 0 < least <= probe.power(weights) <= (most if probe.field == "T" else np.inf):
        return None
    gain, error = probe.slope(alone, weights)

    # A sound band differs from the others' map by foregrounds and noise. In T no B tells those two
    # apart, but the other bands share only the foregrounds.
    apart = alone - weights
    if probe.field == "T" and others.bands.sum() >= ENOUGH_BANDS:
        apart = others.fit_to(band) - gain * weights
    return Measured(gain, SIGMAS * error + probe.foreground_slope(apart, weights) + TINY)
