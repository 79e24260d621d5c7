"""Sky preparation from arrays, against healpy used directly and against published numbers."""

import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gailc
from gailc import InputError, harmonics
from gailc.sky import theory as bundled
from gailc.sky import units
from gailc.sky.resolution import Resolution


def random_alm(lmax, lmin=2, seed=0):
    ell, m = hp.Alm.getlm(lmax)
    real, imaginary = np.random.default_rng(seed).normal(size=(2, len(ell)))
    return (real + 1j * imaginary * (m > 0)) * (ell >= lmin)


def observed(alm, nside, fwhm_deg):
    lmax = hp.Alm.getlmax(len(alm))
    window = hp.gauss_beam(np.radians(fwhm_deg), lmax) * bundled.pixel_window(nside, lmax)
    return hp.alm2map(hp.almxfl(alm, window), nside)


def prepared(one_map, fwhm_deg=1.0, **settings):
    return gailc.Sky.from_maps([one_map, one_map], [30, 100], fwhm_deg, **settings)


def test_the_tables_hold_the_published_values():
    window = bundled.pixel_window(16, 47)[[2, 10, 20, 32, 47]]
    assert window == pytest.approx(
        [0.99890955, 0.98016412, 0.92600076, 0.82252348, 0.65264934], abs=1e-8
    )
    dl = (bundled.theory_cl(1024) * bundled.dl_per_cl(1024))[[2, 10, 20, 32]]
    assert dl == pytest.approx([1016.73, 817.174, 905.157, 1087.79], rel=0.003)
    assert len(bundled.pixel_window(2048, 1024)) == 1025


@pytest.mark.parametrize(("nside", "fwhm_deg"), [(16, 9), (32, 3), (64, 1), (256, 0.1)])
def test_a_band_gets_the_common_beam_and_window(nside, fwhm_deg):
    alm = random_alm(32)
    sky = prepared(observed(alm, nside, fwhm_deg), fwhm_deg)
    assert sky.maps[0] == pytest.approx(observed(alm, 16, 9), abs=1e-6)
    assert sky.spectrum(sky.maps[0]) == pytest.approx(hp.alm2cl(alm), rel=1e-6)


def test_resolution_and_pixel_window_are_settings():
    alm = random_alm(20)
    sky = prepared(hp.alm2map(alm, 64), 0, pixwin=False, nside=32, beam_deg=5, lmax=20)
    assert sky.maps[0] == pytest.approx(observed(alm, 32, 5), abs=1e-7)


@pytest.mark.parametrize(("nside", "lmax"), [(16, 47), (32, 90), (64, 128), (128, 200)])
def test_power_above_lmax_does_not_leak(nside, lmax):
    sky = prepared(hp.alm2map(random_alm(lmax, lmin=33), nside), 0, pixwin=False)
    assert sky.modes.std() < 1e-3  # the input's modes are of order 1


@given(st.floats(0, 9), st.booleans())
def test_a_monopole_or_dipole_of_any_size_changes_nothing(exponent, with_gaps):
    one_map = observed(random_alm(32), 64, 1)
    one_map[[5, 900]] += np.nan if with_gaps else 0
    dipole = 10**exponent * (0.5 + np.array([0.3, -0.7, 0.6]) @ harmonics.directions(64))
    assert prepared(one_map + dipole).modes == pytest.approx(prepared(one_map).modes, abs=1e-5)


def test_gaps_are_filled_and_counted_and_the_input_is_left_alone(caplog):
    whole = observed(random_alm(32), 64, 1)
    holed = whole.copy()
    holed[[3, 4, 777]] = hp.UNSEEN, np.nan, 1e6 * hp.UNSEEN
    before = holed.copy()
    sky = gailc.Sky.from_maps([whole, holed], [30, 100], 1)
    assert sky.maps[1] == pytest.approx(sky.maps[0], abs=0.01)
    assert sky.filled_pixels == {"100 GHz": 3}
    assert "100 GHz: filled 3" in caplog.text
    assert np.array_equal(holed, before, equal_nan=True)


@pytest.mark.parametrize("pixels", [12_288, 300])
def test_a_large_or_deep_hole_is_left_out_of_the_footprint(pixels):
    one_map = np.ma.array(observed(random_alm(32), 64, 1))
    one_map[:pixels] = np.ma.masked
    sky = prepared(one_map)
    assert sky.survey.seen.mean() == 1 - pixels / 49152
    assert not sky.filled_pixels


def test_three_bands_are_three_temperature_maps():
    alms = [random_alm(32, seed=seed) for seed in range(3)]
    sky = gailc.Sky.from_maps(np.array([observed(alm, 32, 1) for alm in alms]), [30, 70, 100], 1)
    assert sky.maps == pytest.approx(np.array([observed(alm, 16, 9) for alm in alms]), abs=1e-6)


@pytest.mark.parametrize("fwhm_deg", [60, 9.66, 7.22, 4.9])
def test_arcminutes_given_as_degrees_are_refused(fwhm_deg):
    alm = hp.almxfl(random_alm(150), np.sqrt(bundled.theory_cl(150)))
    with pytest.raises(InputError, match=r"Band 30 GHz.*arcminutes"):
        prepared(observed(alm, 64, fwhm_deg / 60), fwhm_deg)


def test_a_truly_wide_beam_passes_despite_noise():
    alm = hp.almxfl(random_alm(150), np.sqrt(bundled.theory_cl(150)))
    noisy = observed(alm, 64, 4.9) + np.random.default_rng(0).normal(0, 6, 12 * 64**2)
    assert (
        np.std(prepared(noisy, 4.9).maps[0] - observed(hp.resize_alm(alm, 150, 150, 32, 32), 16, 9))
        < 1
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nside": 12}, "nside"),
        ({"nside": 4096}, "nside"),
        ({"lmax": 47}, "lmax"),
        ({"beam_deg": 540}, "beam_deg"),
    ],
)
def test_a_resolution_past_the_limits_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Resolution.of(**settings)


@pytest.mark.parametrize(
    ("shape", "freqs", "message"),
    [
        ((2, 3072), [30, 70, 100], "2 maps for 3"),
        ((2, 3000), [30, 70], "not a HEALPix"),
        ((2, 768), [30, 70], "too coarse"),
        ((2, 3072), [30e9, 70e9], "in GHz"),
        ((2, 2, 3072), [30, 70], "one temperature map"),
        ((65, 3072), range(30, 95), "number of bands"),
    ],
)
def test_arrays_that_are_no_sky_are_refused(shape, freqs, message):
    with pytest.raises(InputError, match=message):
        gailc.Sky.from_maps(np.ones(shape), freqs, 1)


@pytest.mark.parametrize(
    ("unit", "freq", "factor"),
    [
        *((unit, 100, 1e6) for unit in ("K_CMB", "Kcmb", "K", "k_cmb", "KCMB")),
        *((unit, 61, 1e3) for unit in ("mK", "mK, thermodynamic", "mK,thermodynamic", "MK_CMB")),
        *((unit, 30, 1) for unit in ("uK", "µK", "μK_CMB", "UK", "muK", "microK")),
        ("uK_RJ", 22.8, 1.0135),
        ("uK_RJ", 100, 1.2866),
        ("mK_RJ", 353, 12905.5),
        ("MJy/sr", 100, 1e6 / 244.096),
        ("MJY/SR", 545, 1e6 / 58.0356),
        ("MJy sr-1", 857, 1e6 / 2.2681),
        ("K_RJ", 545, 1e6 / 58.0356 / 1.0958025e-4),
        ("kJy/sr", 353, 1e3 / 287.452),
    ],
)
def test_units_convert_by_the_published_factors(unit, freq, factor):
    assert units.to_uk_cmb(unit, freq) == pytest.approx(factor, rel=1e-4)


def test_other_bands_convert_mjy_per_sr_as_astropy_does():
    from astropy import units as u

    equivalence = u.thermodynamic_temperature(150 * u.GHz, 2.7255 * u.K)
    assert units.to_uk_cmb("MJy/sr", 150) == pytest.approx(
        (u.MJy / u.sr).to(u.uK, 1, equivalence), rel=1e-6
    )


@pytest.mark.parametrize("unit", ["mjy/sr", "counts", "K km/s"])
def test_an_unclear_unit_is_refused(unit):
    with pytest.raises(InputError, match=unit):
        units.to_uk_cmb(unit, 100)
