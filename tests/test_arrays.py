"""Arrays as people hold them: each gives the sky of tidy ones, or an error that names the cause."""

import json
from dataclasses import asdict, replace

import astropy.units as u
import healpy as hp
import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from test_sky import observed, random_alm

import gailc
from gailc import InputError, Sky, harmonics
from gailc.sky.bands import Band
from gailc.sky.checks import check_units
from gailc.sky.instruments import INSTRUMENTS
from gailc.sky.reduction import reduce_band
from gailc.sky.resolution import Resolution
from gailc.sky.theory import kinematic_quadrupole, pixel_window, theory_cl

FREQS = [30, 100, 353]
LATITUDE = np.abs(harmonics.latitudes(64))


def cmb_alm(lmax, seed=0):
    return hp.almxfl(random_alm(lmax, seed=seed), np.sqrt(theory_cl(lmax) / 2))


MAPS = np.array([observed(cmb_alm(128, seed), 64, 1) for seed in range(3)])
TIDY = Sky.from_maps(MAPS, FREQS, 1)


def with_band(pixels, **settings):
    return Sky.from_maps([MAPS[0], pixels, MAPS[2]], FREQS, 1, **settings)


# Cuts and orderings


@pytest.mark.parametrize("blank", [0, -3.7, -999])
def test_a_band_saved_times_its_mask_gives_the_footprint(blank):
    sky = with_band(np.where(LATITUDE > 15, MAPS[1], blank))
    assert sky.modes == pytest.approx(with_band(np.where(LATITUDE > 15, MAPS[1], np.nan)).modes)
    assert sky.footprint.mean() == pytest.approx(np.mean(LATITUDE > 15), abs=0.02)


@pytest.mark.parametrize("power", [1, 2])
def test_a_band_saved_times_an_apodised_mask_is_refused(power):
    with pytest.raises(InputError, match=r"Band 100 GHz: .* apodised mask"):
        with_band(MAPS[1] * np.clip((LATITUDE - 5) / 10, 0, 1) ** power)


def test_small_zeroed_holes_are_filled_as_unseen_ones_are():
    holes = np.isin(np.arange(49152) // 2, np.arange(1000, 24000, 1000))
    zeroed, unseen = (with_band(np.where(holes, value, MAPS[1])) for value in (0, hp.UNSEEN))
    assert zeroed.filled_pixels == unseen.filled_pixels == {"100 GHz": 46}
    assert zeroed.modes == pytest.approx(unseen.modes)


@pytest.mark.parametrize(
    "pixels",
    [
        np.round(MAPS[1] / 20) * 20,
        hp.ud_grade(MAPS[1], 128),
        MAPS[1].astype(">f4"),
        np.zeros(3072),
        np.random.default_rng(0).normal(size=49152) * (1 + LATITUDE),
    ],
    ids=["rounded", "upgraded", "single precision", "empty", "uneven noise"],
)
def test_whole_maps_raise_no_alarm(pixels):
    assert with_band(pixels).filled_pixels == {}


@pytest.mark.parametrize("nside", [16, 64, 256])
def test_nested_maps_need_nest_and_ring_maps_refuse_it(nside):
    ring = [observed(cmb_alm(2 * nside if nside < 99 else 64), nside, 1)] * 2
    nested = hp.reorder(ring, r2n=True)
    assert Sky.from_maps(nested, [30, 70], 1, nest=True).modes == pytest.approx(
        Sky.from_maps(ring, [30, 70], 1).modes
    )
    with pytest.raises(InputError, match=r"30 GHz.*nest=True"):
        Sky.from_maps(nested, [30, 70], 1)
    with pytest.raises(InputError, match=r"30 GHz.*nest=False"):
        Sky.from_maps(ring, [30, 70], 1, nest=True)


@given(st.sampled_from([2, 4, 8, 16]), st.integers(0, 10**6))
def test_white_noise_is_never_taken_for_another_ordering(nside, seed):
    noise = np.random.default_rng(seed).standard_t(2, (8, 12 * nside**2))
    assert len(Sky.from_maps(noise, range(30, 38), 0, nside=2).modes) == 8


# Quantities and masked arrays


def test_quantities_are_converted_in_every_argument():
    settings = {"depth_uk_arcmin": 120, "instrument_fwhm_deg": 0.5, "beam_deg": 10}
    plain = Sky.from_maps(MAPS, FREQS, 1, theory_cl=2 * theory_cl(32), **settings)
    sky = Sky.from_maps(
        [MAPS[0] / 1e6 * u.K, MAPS[1] * 244.096e-6 * u.MJy / u.sr, MAPS[2] * u.uK],
        [30_000 * u.MHz, (100 * u.GHz).to(u.mm, u.spectral()), 353],
        60 * u.arcmin,
        depth_uk_arcmin=2e-3 * u.mK * u.deg,
        instrument_fwhm_deg=[30, 30, 30] * u.arcmin,
        beam_deg=np.radians(10) * u.rad,
        theory_cl=2e-12 * theory_cl(32) * u.K**2,
    )
    for name in ("modes", "freqs_ghz", "noise_cl", "theory_cl", "maps"):
        assert getattr(sky, name) == pytest.approx(getattr(plain, name))
    assert sky.spectrum(sky.maps / 1e3 * u.mK) == pytest.approx(sky.spectrum(sky.maps))


def test_a_tables_columns_keep_their_units():
    table = Table({"freq": [408, 2300, 30_000], "fwhm": [60] * 3}, units=["MHz", "arcmin"])
    sky = Sky.from_maps(MAPS, table["freq"], table["fwhm"], pixwin=[True, True, False])
    assert sky.freqs_ghz == pytest.approx([0.408, 2.3, 30])
    assert sky.modes[0] == pytest.approx(TIDY.modes[0])
    assert sky.modes[2] == pytest.approx(TIDY.modes[2] * pixel_window(64, 32)[harmonics.ells(32)])


def test_pysms_own_units_are_understood():
    uk_cmb, uk_rj = u.def_unit("uK_CMB"), u.def_unit("uK_RJ")
    maps = [MAPS[0] * uk_cmb, MAPS[1] / 1.2866 * uk_rj, MAPS[2]]
    sky = Sky.from_maps(maps, FREQS, 1, depth_uk_arcmin=5 * uk_cmb * u.arcmin)
    assert sky.modes == pytest.approx(TIDY.modes, rel=1e-4)
    assert list(sky.depth_uk_arcmin) == [5, 5, 5]


def test_a_quantity_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="fwhm_deg must be convertible to deg"):
        Sky.from_maps(MAPS, FREQS, 1 * u.K)
    with pytest.raises(InputError, match="100 GHz: Unknown unit"):
        with_band(MAPS[1] * u.m)


def test_masked_pixels_are_never_ignored():
    whole = TIDY.maps[0]
    cut = np.ma.array(whole, mask=np.abs(harmonics.latitudes(16)) < 20)
    for use in (TIDY.spectrum, TIDY.resolution.to_modes, lambda m: gailc.reduced_variance(m, TIDY)):
        assert use(hp.ma(whole)) == pytest.approx(use(whole))
        for masked in (cut, [whole, cut]):
            with pytest.raises(InputError, match="masked pixels"):
                use(masked)


# Beams, reach and noise


@pytest.mark.parametrize("factor", [1.09, 0.97, 0.0, 100])
def test_a_beam_table_must_start_at_one(factor):
    table = hp.gauss_beam(np.radians(1), 64)
    without_dipole = table * (np.arange(65) >= 2)
    for beam in (table, without_dipole):
        modes = reduce_band(MAPS[0], Band("a", beam), TIDY.resolution).modes
        assert modes == pytest.approx(TIDY.modes[0])
        with pytest.raises(InputError, match="must start near 1"):
            reduce_band(MAPS[0], Band("a", factor * beam), TIDY.resolution)


def test_wide_and_coarse_bands_drop_out_of_the_small_scales():
    alm, widths = cmb_alm(128), [6, 1, 1, 1]
    maps = [observed(alm, 64, fwhm) for fwhm in widths[:3]]
    maps.append(observed(hp.resize_alm(alm, 128, 128, 64, 64), 32, 1))
    sky = Sky.from_maps(maps, [20, 30, 70, 100], widths, nside=64)
    last = np.flatnonzero(hp.gauss_beam(np.radians(6), 128) > 0.01)[-1]
    assert list(sky.reach) == [last, 128, 128, 64]
    seen = harmonics.to_modes(alm) * (sky.resolution.ells <= sky.reach[:, None])
    assert np.all(sky.modes[seen == 0] == 0)
    assert np.std((sky.modes - seen) / sky.cmb_sigma, axis=1).max() < 2e-4
    with pytest.raises(InputError, match=f"Beyond ℓ = {last} too few bands"):
        Sky.from_maps(maps[:2], [20, 30], widths[:2], nside=64)


@pytest.mark.parametrize("arcmin", [70.5, 13.08, 9.66, 4.9])
def test_arcminutes_are_still_caught_where_wide_beams_load(arcmin):
    sharp = observed(cmb_alm(128), 64, arcmin / 60)
    with pytest.raises(InputError, match=r"Band 30 GHz.*arcminutes"):
        Sky.from_maps([sharp, *MAPS[1:]], FREQS, [arcmin, 1, 1], nside=64)


@pytest.mark.parametrize(("fwhm_deg", "instrument"), [(1.9, None), (2.0, 2.0), (3.0, None)])
def test_noise_that_came_after_the_beam_rises_as_it_is_divided_out(fwhm_deg, instrument):
    white = np.random.default_rng(0).normal(0, 100 / hp.nside2resol(64, arcmin=True), (2, 49152))
    settings = {"depth_uk_arcmin": 100, "instrument_fwhm_deg": instrument, "nside": 64}
    sky = Sky.from_maps(white, [30, 70], fwhm_deg, pixwin=instrument is None, **settings)
    ratio = harmonics.spectrum(sky.modes)[:, 2:] / sky.noise_cl[:, 2:]
    assert [ratio[:, :60].mean(), ratio[:, -20:].mean()] == pytest.approx([1, 1], abs=0.05)
    made = gailc.Simulator(
        freqs_ghz=[30, 70, 143],
        depth_uk_arcmin=100,
        fwhm_deg=[fwhm_deg, 0, 0],
        **asdict(sky.resolution),
    ).sky()
    noise, reach = made.noise_cl[:1], made.reach[:1]
    pixels = pixel_window(64, 128) if instrument is None else 1
    assert noise[0] / pixels**2 == pytest.approx(sky.noise_cl[0])
    assert list(reach) == [128]


@pytest.mark.parametrize(("fwhm_deg", "instrument"), [(1.5, 0.8), (2.25, None)])
def test_smoothed_noise_is_white_at_the_instruments_beam(fwhm_deg, instrument):
    white = random_alm(128) * np.radians(100 / 60) / np.sqrt(2)
    smoothed = observed(white, 64, np.sqrt(fwhm_deg**2 - (instrument or 0) ** 2))
    settings = {"depth_uk_arcmin": 100, "instrument_fwhm_deg": instrument, "nside": 64}
    sky = Sky.from_maps([smoothed] * 2, [30, 70], fwhm_deg, **settings)
    ratio = harmonics.spectrum(sky.modes)[0, 100:] / sky.noise_cl[0, 100:]
    assert ratio.mean() == pytest.approx(1, abs=0.05)


def test_litebirds_bands_add_up_to_its_published_depth():
    depths = np.array([channel.pol_depth_uk_arcmin for channel in INSTRUMENTS["litebird"]])
    assert len(depths) == 15
    assert np.sum(depths**-2) ** -0.5 == pytest.approx(2.16, abs=0.01)


# Templates, comparisons and the kinematic quadrupole


def test_a_template_needs_no_frequency_unit_depth_or_whole_sky():
    co = 1e-7 * np.abs(MAPS[1]) * (LATITUDE < 10) * u.K * u.km / u.s
    sky = Sky.from_maps(
        [*MAPS, co],
        [*FREQS, None],
        1,
        template=[False, False, False, True],
        depth_uk_arcmin=[9, 9, 9, None],
    )
    assert (list(sky.cmb_sed), sky.names[3]) == ([1, 1, 1, 0], "template 3")
    assert not sky.noise_cl[3].any()
    check_units(sky)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"template": [2]}, "True or False"),
        ({"template": True}, "Every band is a template"),
        ({"instrument_fwhm_deg": 30}, "arcminutes"),
        ({"depth_uk_arcmin": [9, None, 9]}, "depth_uk_arcmin"),
        ({"frame": "icrs"}, "Unknown frame"),
        ({"theory": "planck2015", "theory_cl": theory_cl(32)}, "not both"),
    ],
)
def test_mistaken_descriptions_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        with_band(MAPS[1], **settings)


@pytest.mark.parametrize("unit", ["nK", "mK"])
def test_a_comparison_map_in_the_wrong_unit_is_named(unit, tmp_path):
    hp.write_map(tmp_path / "a.fits", MAPS[0], column_units="uK", dtype=float)
    entry = {"file": "a.fits", "fwhm_deg": 1}
    spec = {"bands": [entry | {"freq_ghz": 30}] * 2}
    spec["comparisons"] = [entry | {"name": "NILC", "unit": unit}]
    (tmp_path / "sky.yaml").write_text(json.dumps(spec))
    with pytest.raises(InputError, match="NILC: The map is far too"):
        gailc.load_sky(tmp_path / "sky.yaml")


@pytest.mark.parametrize("field", "TEB")
@pytest.mark.parametrize("instrument", INSTRUMENTS)
def test_units_are_judged_rightly_for_every_field(instrument, field):
    sky = gailc.Simulator(instrument=instrument, field=field).sky()
    check_units(sky)
    for band, name in enumerate(sky.names):
        for factor in (1e-3, 1e3):
            gains = np.where(np.arange(len(sky.names)) == band, factor, 1)
            with pytest.raises(InputError, match=f"Band {name} (is far too|holds no CMB).*unit"):
                witness = {key: modes * gains[:, None] for key, modes in sky.witness.items()}
                gailc.clean(replace(sky, modes=sky.modes * gains[:, None], witness=witness))


def test_the_kinematic_quadrupole_is_the_second_order_of_a_boosted_black_body():
    assert Resolution.of(beam_deg=0).to_maps(kinematic_quadrupole(32)).std() == pytest.approx(
        1.24, abs=0.01
    )
    beta = 369.82 / 299_792.458
    cosine = hp.ang2vec(264.021, 48.253, lonlat=True) @ harmonics.directions(32)
    seen_kelvin = 2.7255 * np.sqrt(1 - beta**2) / (1 - beta * cosine)
    x = 0.04799243 * np.array(FREQS)[:, None] / 2.7255
    excess = 1 / np.expm1(x * 2.7255 / seen_kelvin) - 1 / np.expm1(x)
    maps = 2.7255e6 * excess * np.expm1(x) ** 2 / (x * np.exp(x))

    kept = Sky.from_maps(maps, FREQS, 0, pixwin=False)
    sky = Sky.from_maps(maps, FREQS, 0, pixwin=False, kinematic_quadrupole=[True, False, True])
    assert np.linalg.norm(kept.modes, axis=1).min() > 4
    assert np.linalg.norm(sky.modes[[0, 2]]) < 0.05
    assert np.array_equal(sky.modes[1], kept.modes[1])
    restored = sky.with_kinematic_quadrupole()
    assert restored.with_kinematic_quadrupole().modes == pytest.approx(kept.modes)


def test_a_depth_of_nan_is_refused():
    with pytest.raises(InputError, match="depth_uk_arcmin"):
        with_band(MAPS[1], depth_uk_arcmin=np.nan)
