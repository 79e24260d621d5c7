"""The decoupled spectrum, against its exact expectation and against simulations."""

from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gailc import InputError, Sky, harmonics
from gailc.sky.masked import MaskedSpectrum
from gailc.sky.resolution import Resolution
from gailc.sky.theory import theory_cl


def blank_sky(nside, field="T", **settings):
    resolution = Resolution.of(nside, **settings)
    return Sky(
        is_template=np.zeros(2, bool),
        reach=np.full(2, resolution.lmax),
        quadrupole_removed=np.zeros(2, bool),
        modes=np.zeros((2, len(resolution.ells))),
        freqs_ghz=np.array([30.0, 100.0]),
        names=("a", "b"),
        resolution=resolution,
        theory_cl=theory_cl(resolution.lmax, field),
    )


def expected(estimator, cl):
    """The mean of a quadratic estimate is its sum over the modes, each at one sigma."""
    return estimator.cl(np.diag(np.sqrt(cl[estimator.resolution.ells]))).sum(axis=0)


def skies(sky, count):
    return sky.cmb_sigma * np.random.default_rng(0).normal(size=(count, len(sky.cmb_sigma)))


def off_plane(nside, cut_deg):
    return 1.0 * (np.abs(harmonics.latitudes(nside)) > cut_deg)


@given(st.integers(0, 99), st.floats(0, 25), st.sampled_from("TEB"))
def test_any_spectrum_comes_back_exactly_from_a_ragged_soft_mask(seed, cut_deg, field):
    sky, rng = blank_sky(4, field), np.random.default_rng(seed)
    estimator = MaskedSpectrum(off_plane(4, cut_deg) * rng.uniform(0.3, 1, 192), sky)
    cl = sky.theory_cl * rng.uniform(0.1, 10, 9)
    assert list(estimator.bins) == list(range(2, 9))
    assert expected(estimator, cl) == pytest.approx(cl, rel=1e-8)


@pytest.mark.parametrize("beam_deg", [0, 9, 20])
def test_the_scatter_is_near_that_of_the_area_at_every_multipole(beam_deg):
    sky, mask = blank_sky(16, beam_deg=beam_deg), off_plane(16, 20)
    ratio = MaskedSpectrum(mask, sky).cl(skies(sky, 300))[:, 2:] / sky.theory_cl[2:]
    knox = 1 / np.sqrt((np.arange(2, 33) + 0.5) * mask.mean())
    assert np.all(ratio.std(axis=0) < 2 * knox)
    assert ratio.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("field", "TEB")
def test_no_multipole_scatters_more_than_in_plain_master(field):
    """Plain MASTER, by healpy, with its coupling matrix measured one mode at a time."""
    sky, mask = blank_sky(8, field), off_plane(8, 15)

    def pseudo(modes):
        return np.array(
            [hp.anafast(one * mask, lmax=16, iter=0)[2:] for one in sky.resolution.to_maps(modes)]
        )

    each_mode, drawn = pseudo(np.eye(285)), skies(sky, 1000)
    coupling = np.array([each_mode[sky.resolution.ells == ell].sum(axis=0) for ell in range(2, 17)])
    plain = pseudo(drawn) @ np.linalg.inv(coupling)
    ours = MaskedSpectrum(mask, sky).cl(drawn)[:, 2:]
    assert np.all(ours.std(axis=0) < 1.01 * plain.std(axis=0))


@pytest.mark.parametrize("caps", [(1, -1), (1,)])
@pytest.mark.parametrize("cut_deg", [53, 70])
def test_a_harsh_mask_is_binned_and_stays_right(cut_deg, caps):
    sky = blank_sky(16)
    mask = sum(1.0 * (sign * harmonics.latitudes(16) > cut_deg) for sign in caps)
    estimator = MaskedSpectrum(mask, sky)
    assert 2 <= len(estimator.bins) < 31
    assert expected(estimator, 2 * sky.theory_cl) == pytest.approx(2 * sky.theory_cl, rel=1e-8)
    ratio = estimator.cl(skies(sky, 200))[:, estimator.bins] / sky.theory_cl[estimator.bins]
    modes = np.diff(np.append(estimator.bins, 33) ** 2) * mask.mean()
    assert np.all(ratio.std(axis=0) < 3 * np.sqrt(2 / modes))


def test_what_the_mask_hides_stays_out():
    sky = blank_sky(16)
    cmb = skies(sky, 1)[0]
    stripe = np.random.default_rng(1).normal(0, 1500, 49152) * (1 - off_plane(64, 4))
    dirty = cmb + harmonics.analyse(stripe, 32)
    estimator = MaskedSpectrum(off_plane(16, 20), sky)
    assert np.mean(harmonics.spectrum(dirty)[2:] / harmonics.spectrum(cmb)[2:]) > 1.5
    assert np.mean(estimator.cl(dirty)[2:] / estimator.cl(cmb)[2:]) == pytest.approx(1, abs=0.04)


def test_a_whole_sky_gives_the_plain_spectrum_in_any_batch():
    sky = blank_sky(32, lmax=32)
    modes = skies(sky, 6).reshape(2, 3, -1)
    wrong_theory = replace(sky, theory_cl=np.ones(33))
    for whitened_by in (sky, wrong_theory):
        cl = MaskedSpectrum(np.ones(12288), whitened_by).cl(modes)
        assert cl == pytest.approx(harmonics.spectrum(modes), rel=0.02)


@pytest.mark.parametrize(
    ("mask", "message"),
    [(np.zeros(3072), "too little"), (np.eye(1, 3072)[0], "too little"), (np.ones(700), "HEALPix")],
)
def test_a_useless_mask_is_refused(mask, message):
    with pytest.raises(InputError, match=message):
        MaskedSpectrum(mask, blank_sky(16))
