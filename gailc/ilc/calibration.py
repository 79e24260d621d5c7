"""Noticing when a calibration error costs CMB, and measuring how much of it a map keeps.

The ILC assumes that every band holds the CMB with a gain of exactly 1. If the gains are off by δ, a
difference of bands holds a faint copy of the CMB, and the least variance comes from scaling that
copy up until it cancels the rest. The map keeps a share n² / (n² + δ²), where n is the noise over
the CMB. A restraint ε acts like more noise, n² → n² + ε², without adding any to the map.

So the map's weights are compared with a reference's, in each bin or needlet scale. If they lose
CMB, the gain errors are nulled like a foreground's spectrum, and ε rises until the loss is gone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..sky.checks import check_units, check_whole
from ..sky.resolution import PAPER_LMAX
from ..sky.sky import Sky
from . import faults
from .cells import CellDomain
from .layout import Bin, Layout
from .needlets import NeedletDomain
from .probe import GROSS, SIGMAS, Nulled, Probe, probed_pixels, reach_in

Domain = CellDomain | NeedletDomain
RESTRAINTS = (0.0125, 0.025, 0.05, 0.1, 0.2, 0.4)
TOLERATED_LOSS = 0.007  # beyond what chance and the reference's foregrounds explain
ACCEPTED_LOSS = 0.015  # once there is a calibration error, ε rises until this is met
CHANCE_MARGIN = 6  # modes that chance may take beyond one for each free weight
PRECISION = 0.05  # a response that is less sure than this is not reported
E_OCTAVES = (32, 64, 128)  # their ends. E is judged in the one where it stands out most
WIDEST_SPAN = 128  # only the first so many multipoles of a range are probed: they have least noise


class Response(NamedTuple):
    """The weights of one range of ℓ, against a reference."""

    slope: float
    noise: float  # its standard error, in E. In T that comes with chance correlation
    foreground_loss: float  # the most that it may be too low by
    probe: Probe
    reference: np.ndarray

    @property
    def clear_loss(self) -> float:
        """What noise cannot explain. Gains can also add CMB to a polarised map, which counts alike."""
        loss = 1 - self.slope
        return loss if self.probe.field == "T" else abs(loss) - SIGMAS * self.noise


def _response(probe: Probe, weights: np.ndarray, nulled: Nulled) -> Response:
    # A reference's own noise and foregrounds pass for a loss, so it must show against both of these.
    references = [one.reference(nulled=nulled) for one in (probe, probe.without_plane())]
    reference = min(references, key=lambda one: abs(1 - probe.slope(weights, one).value))
    slope, error = probe.slope(weights, reference)
    noise = error if probe.field == "E" else 0.0
    return Response(slope, noise, probe.foreground_loss(weights, nulled), probe, reference)


class Guard:
    """Watches the CMB of one sky, in the pixels that its mask keeps."""

    def __init__(self, sky: Sky, layout: Layout, constraints: np.ndarray) -> None:
        self.sky, self.layout = sky, layout
        self.deprojected = list(constraints[1:])  # which the references null too
        self.field = "T" if sky.field == "T" else "E"
        self._probes: dict[tuple[str, Bin], Probe] = {}

    def check(self, is_strict: bool) -> None:
        """Refuse a sky in which a band, or every band, is grossly wrong: in its unit, or in any way."""
        if not is_strict:
            return check_units(self.sky)
        check_whole(self.sky)
        check_units(self.sky)
        if "T" in self.sky.witness:
            faults.check_each_band(self._probe("T", (2, PAPER_LMAX)), self.sky.names)
        lmax = self.sky.resolution.lmax
        probes = self._probes_of((2, min(PAPER_LMAX, lmax)))
        probes.sort(key=lambda probe: probe.scatter(probe.reference()))
        faults.check_each_band(probes[0], self.sky.names)
        faults.check_power(probes, lmax)

    def harmful_errors(self, domain: Domain) -> np.ndarray | None:
        """The bands' gain errors, if they cost the exact minimum some of its CMB."""
        found = self._responses(domain.solve(0.0).weights, domain, None)
        losses = {span: one.clear_loss - one.foreground_loss for span, one in found.items()}
        if max(losses.values()) <= TOLERATED_LOSS:  # so chance, which is slow, is not needed
            return None
        unexplained = {span: loss - self._chance(domain, span) for span, loss in losses.items()}
        worst = max(found, key=lambda span: unexplained[span])
        if found[worst].probe.bands.sum() <= 2:  # then a gain error and a foreground look the same
            return None
        return found[worst].probe.gain_errors() if unexplained[worst] > TOLERATED_LOSS else None

    def least_restraint(self, domain: Domain, gain_errors: np.ndarray) -> float:
        """The least ε that keeps the CMB in every bin or scale, or else the one that keeps most."""
        losses = {}
        for restraint in RESTRAINTS:
            found = self._responses(domain.solve(restraint).weights, domain, gain_errors)
            losses[restraint] = max(one.clear_loss for one in found.values())
            if losses[restraint] < ACCEPTED_LOSS:
                break
        best = min(losses, key=lambda restraint: losses[restraint])
        if losses[best] > GROSS and not self.sky.is_trusted:
            raise faults.no_cmb_error(
                self.field, f"{losses[best]:.0%} too little or too much of the CMB"
            )
        return best

    def response(self, weights: Any, domain: Domain, gain_errors: np.ndarray | None) -> float:
        """The share of the CMB that gains leave to these weights, or NaN if the data cannot tell."""
        measured, modes = [], []
        for (first, last), one in self._responses(weights, domain, gain_errors).items():
            amplitude = one.probe.amplitude(one.reference)
            # The foregrounds' part is a bound, so it counts as two standard errors.
            error = math.hypot(one.noise, amplitude.error, one.foreground_loss / 2)
            measured.append([one.slope * amplitude.value, error])
            modes.append((last + 1) ** 2 - first**2)
        response, error = np.average(measured, axis=0, weights=modes)
        return float(response) if error < PRECISION else np.nan

    def _responses(
        self, weights: Any, domain: Domain, gain_errors: np.ndarray | None
    ) -> dict[Bin, Response]:
        """For each bin or scale, the slope of its mean weights' map on the best reference."""
        nulled = self.deprojected + ([] if gain_errors is None else [gain_errors])
        responses = {}
        for span, mean in domain.mean_weights(weights, self._pixels).items():
            found = [
                _response(probe, mean, nulled)
                for probe in self._probes_of(span)
                if probe.span[1] <= self.sky.resolution.lmax or not probe.may_lack_cmb()
            ]
            responses[span] = min(
                found, key=lambda one: one.noise + one.probe.scatter(one.reference)
            )
        return responses

    def _chance(self, domain: Domain, span: Bin) -> float:
        """A loss that chance correlation will hardly exceed, averaged over the probed regions."""
        losses = []
        for multipoles, _, free, modes, bias in domain.reports(0.0):
            # A fit that weighs modes unevenly scatters more. Its bias says how unevenly.
            unevenness = max(-bias * modes / max(free, 1), 1)
            if multipoles == span:
                losses.append((free + CHANCE_MARGIN * unevenness) / modes)
        return float(self.layout.shares(self._pixels) @ losses)

    def _pixels(self, nside: int) -> np.ndarray:
        return probed_pixels(self.layout.mask, nside)

    def _probes_of(self, span: Bin) -> list[Probe]:
        """Where the weights of this range of ℓ can be judged."""
        first, last = span[0], min(span[1], span[0] + WIDEST_SPAN)
        if self.field == "T":
            return [self._probe("T", (first, last))]
        reach = reach_in(self.sky, "E")[self.sky.reach >= span[1]].min()
        ends = [last, *(end for end in E_OCTAVES if last < end <= reach)]
        return [self._probe("E", (max(first, end // 2), end)) for end in ends]

    def _probe(self, field: str, span: Bin) -> Probe:
        if (field, span) not in self._probes:
            self._probes[field, span] = Probe.of(self.sky, field, span, self.layout.mask)
        return self._probes[field, span]
