"""E and B skies from I, Q and U, against healpy's own and against a closed form."""

import healpy as hp
import numpy as np
import pytest
from test_sky import random_alm

import gailc
from gailc import InputError, harmonics
from gailc.sky.resolution import Resolution
from gailc.sky.theory import pixel_window, theory_cl

TEB = np.array([random_alm(32, seed=seed) for seed in range(3)])


def observed(teb, nside, fwhm_deg):
    """I, Q and U by healpy, with its polarised beam."""
    lmax = hp.Alm.getlmax(teb.shape[1])
    windows = [pixel_window(nside, lmax, spin) for spin in (0, 2, 2)]
    alm = [hp.almxfl(one, window) for one, window in zip(teb, windows, strict=True)]
    return hp.alm2map(alm, nside, fwhm=np.radians(fwhm_deg), pol=True)


def prepared(maps, field, fwhm_deg=1.0, **settings):
    return gailc.Sky.from_maps([maps, maps], [30, 100], fwhm_deg, field=field, **settings)


def test_the_tables_hold_the_published_values():
    """Planck's own best-fit file, and the HEALPix table."""
    per_cl = np.array([80 * 81, 1000 * 1001]) / (2 * np.pi)
    ee, bb = (theory_cl(1000, field)[[80, 1000]] * per_cl for field in "EB")
    assert ee == pytest.approx([0.469591, 42.1554], rel=0.002)
    assert bb == pytest.approx([0.00204051, 0.0965404], rel=0.01)
    # The recombination bump of the tensors equals the lensing for r near 0.03.
    assert theory_cl(80, "B", r=0.03)[80] / theory_cl(80, "B")[80] == pytest.approx(2, rel=0.1)
    assert pixel_window(4, 8, spin=2)[[2, 8]] == pytest.approx([0.994249, 0.81837059])


@pytest.mark.parametrize(("nside", "fwhm_deg"), [(16, 9), (32, 3), (64, 1), (128, 0.5)])
def test_t_e_and_b_are_healpys(nside, fwhm_deg):
    iqu = observed(TEB, nside, fwhm_deg)
    for field, alm in zip("TEB", TEB, strict=True):
        sky = prepared(iqu, field, fwhm_deg)
        assert harmonics.to_alm(sky.modes[1]) == pytest.approx(alm, abs=2e-6)
        assert (sky.field, sky.theory_cl[9]) == (field, theory_cl(9, field)[9])
    assert prepared(iqu[1:], "B", fwhm_deg).modes == pytest.approx(sky.modes)


def test_clean_modes_go_back_to_the_same_q_and_u():
    qu = Resolution.of().to_qu(*harmonics.to_modes(TEB[1:]))
    assert qu == pytest.approx(observed(TEB, 16, 9)[1:], abs=1e-9)


@pytest.mark.parametrize(("nside", "leak"), [(16, 1e-8), (64, 2e-4)])
def test_pure_e_gives_no_b(nside, leak):
    e = random_alm(2 * nside)
    iqu = observed(np.array([0 * e, e, 0 * e]), nside, 144 / nside)
    e_sky, b_sky = (prepared(iqu, field, 144 / nside, nside=nside) for field in "EB")
    assert b_sky.modes.std() < leak * e_sky.modes.std()


def test_the_signs_are_those_of_the_closed_form():
    """Q ± iU = −Σ (E ± iB) ±₂Y, and ±₂Y₂₀ = √(15/32π) sin²θ."""
    pattern = -np.sqrt(15 / (32 * np.pi)) * np.cos(np.radians(harmonics.latitudes(32))) ** 2
    for field, amplitude in (("E", 3), ("B", 5)):
        sky = prepared([3 * pattern, 5 * pattern], field, 0, pixwin=False)
        assert sky.modes[0, 0] == pytest.approx(amplitude)


@pytest.mark.parametrize(("frame", "code"), [("equatorial", "C"), ("ecliptic", "E")])
def test_q_and_u_turn_with_the_frame(frame, code):
    smooth = TEB * (hp.Alm.getlm(32)[0] <= 6)
    turned = hp.Rotator(coord=["G", code]).rotate_map_pixel(observed(smooth, 64, 1))
    for field, alm in zip("TEB", smooth, strict=True):
        sky = prepared(turned, field, frame=frame)
        assert harmonics.to_alm(sky.modes[0]) == pytest.approx(alm, abs=0.02)


def test_gaps_in_either_of_q_and_u_are_filled():
    iqu = observed(TEB, 64, 1)
    holed = iqu.copy()
    holed[0, :9000], holed[1, 20_000], holed[2, 777] = np.nan, np.nan, hp.UNSEEN
    sky = prepared(holed, "E")
    assert sky.modes == pytest.approx(prepared(iqu, "E").modes, abs=0.02)
    assert sky.filled_pixels == {"30 GHz": 2, "100 GHz": 2}
    assert holed[2, 777] == hp.UNSEEN


def test_noise_may_hide_behind_a_wide_beam_but_a_sharp_galaxy_may_not():
    noise = np.random.default_rng(0).normal(0, 3, (2, 49152))
    assert prepared(noise, "B", 4.9).field == "B"
    dust = [
        hp.almxfl(random_alm(150, seed=i), 30 / (1.0 + np.arange(151)) ** 1.2) for i in range(3)
    ]
    with pytest.raises(InputError, match="arcminutes"):
        prepared(observed(np.array(dust), 64, 4.9 / 60), "B", 4.9)


def test_the_ordering_of_noisy_q_and_u_is_read_from_i():
    iqu = [observed(TEB, 32, 1)[0], *np.random.default_rng(0).normal(size=(2, 12288))]
    nested = hp.reorder(iqu, r2n=True)
    assert prepared(nested, "B", nest=True).modes == pytest.approx(prepared(iqu, "B").modes)
    with pytest.raises(InputError, match="nest=True"):
        prepared(nested, "B")


@pytest.mark.parametrize(
    ("maps", "settings", "message"),
    [
        (np.ones(3072), {"field": "E"}, "E needs I, Q and U"),
        (np.ones((3, 3072)), {"field": "Q"}, "Unknown field"),
        (np.ones((3, 3072)), {"field": "B", "r": -1}, "r must"),
        (np.ones((3, 3072)), {"field": "B", "theory": "planck2020"}, "Unknown theory"),
        (np.ones((3, 3072)), {"field": "B", "theory_cl": theory_cl(32)}, "must be BB"),
        ([np.ones(3072), np.ones(768)], {"field": "B"}, "one length"),
    ],
)
def test_mistakes_are_named(maps, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(maps, **settings)


def test_a_b_theory_may_have_any_r():
    mine = theory_cl(32, "B", r=0.2)
    assert prepared(np.ones((2, 3072)), "B", theory_cl=mine).theory_cl == pytest.approx(mine)
    assert prepared(np.ones((2, 3072)), "B", r=0.2).theory_cl == pytest.approx(mine)


@pytest.mark.parametrize("field", "EB")
def test_wmaps_own_q_and_u(real_data, field):
    paths = (
        sorted(real_data.glob("wmap_band_iqumap_r9_7yr_?_v4_udgraded32.fits")) if real_data else []
    )
    if not paths:
        pytest.skip("WMAP's I, Q and U at Nside 32, from healpy's test data, are not in GAILC_DATA")
    iqu = 1e3 * np.array([hp.read_map(path, field=None, dtype=float) for path in paths])
    sky = gailc.Sky.from_maps(iqu, [60.8, 93.5], [0.35, 0.22], field=field)
    for maps, modes, fwhm in zip(iqu, sky.modes, [0.35, 0.22], strict=True):
        alm = hp.map2alm(maps, lmax=32, iter=3, pol=True)["TEB".index(field)]
        window = hp.gauss_beam(np.radians(fwhm), 32, pol=True)[:, 1] * pixel_window(32, 32, 2)
        theirs = harmonics.to_modes(hp.almxfl(alm, 1 / window))
        assert np.std(modes - theirs) < 0.01 * np.std(theirs)
    assert gailc.clean(sky, solver="analytic").weights.sum() == pytest.approx(1)
