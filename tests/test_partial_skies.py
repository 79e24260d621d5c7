"""Surveys of part of the sky, on maps that gailc's simulator did not make."""

from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st
from other_skies import latitude, observe

import gailc
from benchmarks.partial_skies import cut, error_of, footprint, power, rms, scored
from gailc import InputError, harmonics
from gailc.cli import main
from gailc.sim.simulator import draw_noise
from gailc.sky.masked import MaskedSpectrum

SOUTH = footprint("south, 30%", 64)
PLANCK, GROUND = observe("planck", 64, 1), observe("ground", 64, 1)
SKY = cut(PLANCK, SOUTH).sky()


@pytest.mark.parametrize(
    "blank",
    [
        lambda iqu: np.where(SOUTH, iqu, np.nan),
        lambda iqu: iqu * SOUTH,
        lambda iqu: np.ma.array(iqu, mask=np.tile(~SOUTH, (3, 1))),
    ],
    ids=["NaN", "zero", "masked"],
)
@pytest.mark.parametrize("field", "TB")
def test_every_way_to_mark_the_outside_gives_one_sky(blank, field):
    marked = replace(PLANCK, iqu=[blank(iqu) for iqu in PLANCK.iqu]).sky(field)
    assert marked.modes == pytest.approx(cut(PLANCK, SOUTH).sky(field).modes)


def test_the_footprint_is_reported_and_maps_are_unseen_outside(caplog):
    result = gailc.clean(cut(PLANCK, SOUTH).sky(nside=64))
    assert f"{SOUTH.mean():.1%} of the sky" in caplog.text
    assert np.array_equal(result.sky.footprint, SOUTH)
    for one_map in (result.map, result.sky.maps[0], result.apply(PLANCK.sky(nside=64))):
        assert np.array_equal(one_map == hp.UNSEEN, ~SOUTH)
    assert PLANCK.sky().footprint is None


def test_the_footprint_is_where_every_band_is_observed():
    west = harmonics.directions(64)[1] < 0
    mixed = PLANCK.changed(lambda m: m * SOUTH, 100).changed(lambda m: m * west, 353)
    assert mixed.sky().modes == pytest.approx(cut(PLANCK, SOUTH & west).sky().modes, abs=1e-6)
    with pytest.raises(InputError, match="No part of the sky"):
        PLANCK.changed(lambda m: m * SOUTH, 100).changed(lambda m: m * ~SOUTH, 353).sky()


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.floats(-3e6, 3e6), min_size=4, max_size=4))
def test_a_monopole_and_dipole_of_any_size_change_nothing(dipole):
    shifted = PLANCK.changed(lambda m: m + dipole[0] + dipole[1:] @ harmonics.directions(64), 143)
    assert cut(shifted, SOUTH).sky().modes == pytest.approx(SKY.modes, abs=1e-4)


def test_bands_with_other_beams_and_pixels_share_one_cmb():
    bands = [
        hp.alm2map(PLANCK.cmb[0], nside, fwhm=np.radians(fwhm)) * footprint("south, 30%", nside)
        for nside, fwhm in ((64, 1.5), (128, 0.1))
    ]
    sky = gailc.Sky.from_maps(bands, [30, 100], [1.5, 0.1], pixwin=False, nside=64)
    assert rms(sky.maps[0] - sky.maps[1], scored(SOUTH), "E") < 5e-3 * sky.cmb_rms


def test_point_sources_are_filled_and_are_no_part_of_the_edge():
    holes = np.random.default_rng(0).random(len(SOUTH)) < 0.02
    sky = cut(PLANCK, SOUTH & ~holes).sky(nside=64)
    assert sky.footprint[scored(SOUTH)].all()
    assert sky.filled_pixels["100 GHz"] == pytest.approx(np.sum(holes & SOUTH), rel=0.15)
    with pytest.raises(InputError, match="small holes"):
        cut(PLANCK, np.arange(len(SOUTH)) % 7 > 0).sky()


@pytest.mark.parametrize(("observed", "field"), [(PLANCK, "T"), (GROUND, "E"), (GROUND, "B")])
def test_cut_maps_clean_about_as_well_as_whole_ones(observed, field):
    part = gailc.clean(cut(observed, SOUTH).sky(field, nside=64))
    whole = gailc.clean(observed.sky(field, nside=64), mask=SOUTH)
    ours, ideal = (
        rms(error_of(x.map, observed, x.sky), scored(SOUTH), field) for x in (part, whole)
    )
    assert ours < 1.25 * ideal
    assert (part.restraint, part.cmb_response) == (0, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("shape", ["cap", "strip", "holes"])
def test_the_edge_does_not_turn_e_into_b(shape):
    cmb = observe("ground", 128, 1).cmb
    seen = np.abs(latitude(128) + 40) < 12 if shape == "strip" else footprint("south, 30%", 128)
    pixels = scored(harmonics.regrade(seen, 64) > 0.5)
    if shape == "holes":
        seen = seen & (np.random.default_rng(0).random(len(seen)) > 0.02)
    qu = np.where(seen, hp.alm2map(cmb * [[0], [1], [0]], 128)[1:], np.nan)
    sky = gailc.Sky.from_maps([qu, qu], [90, 150], 0, field="B", nside=64, pixwin=False)
    lensing = sky.resolution.to_maps(harmonics.resize(harmonics.to_modes(cmb[2]), 128))
    assert np.all(power(sky.maps[0], pixels) < 0.05 * power(lensing, pixels))


@pytest.mark.parametrize(
    "choices",
    [
        {"solver": "paper_ga", "generations": 20},
        {"cost": {"reduced_variance": 1, "huber": 10}},
        {"cost": gailc.CostOf("maps", lambda maps, weight: maps**2 @ weight)},
        {"cost": "shrunk_variance", "regions": gailc.latitude_zones(20)},
        {"mask": np.abs(latitude(64)) > 10, "bins": [(2, 16), (17, 32)]},
    ],
)
def test_recipes_work_as_they_do_with_a_mask(choices):
    result = gailc.clean(SKY, **choices)
    assert np.sum(result.weights, axis=-1) == pytest.approx(1)
    if "solver" not in choices:
        assert (
            rms(error_of(result.map, PLANCK, SKY), scored(footprint("south, 30%", 16), 9), "T") < 9
        )


def test_the_guard_names_a_wrong_band():
    with pytest.raises(InputError, match="Band 143 GHz"):
        gailc.clean(cut(PLANCK.changed(lambda m: 0.6 * m, 143), SOUTH).sky())


@pytest.mark.parametrize("field", "TB")
def test_the_spectrum_gives_back_the_modes_that_the_cut_loses(field):
    sky = cut(GROUND, footprint("cap, 10%", 64)).sky(field)
    whole = np.random.default_rng(5).normal(0, sky.cmb_sigma, (60, len(sky.cmb_sigma)))
    ratios = MaskedSpectrum(None, sky).cl(sky.cut(whole))[:, 2:] / sky.theory_cl[2:]
    assert np.all(np.abs(ratios.mean(axis=0) - 1) < ratios.std(axis=0) / 2)
    assert ratios[:, 6:].mean() == pytest.approx(1, abs=0.08)


def test_too_few_modes_are_refused_with_the_resolution_that_would_do():
    patch = cut(PLANCK, latitude(64) < -77)
    with pytest.raises(InputError, match="Set nside to 64"):
        patch.sky()
    assert gailc.clean(patch.sky(nside=64)).restraint == 0


def test_hits_bound_the_footprint_weigh_the_fit_and_shape_the_noise():
    hits = SOUTH * np.where(latitude(64) > 0, 100, 400)
    sky = PLANCK.sky(hits=hits, nside=64)
    deep, shallow = (scored(SOUTH) & (hits == count) for count in (400, 100))
    assert np.array_equal(sky.footprint, SOUTH)
    weight = gailc.clean(sky, needlets=False).layout.mask
    assert weight[deep].mean() / weight[shallow].mean() == pytest.approx(4, rel=0.02)
    drawn = draw_noise(sky, np.random.default_rng(0))
    noise = sky.resolution.to_maps(np.diff(drawn, axis=0))  # without the leak, which all share
    ratios = noise[:, shallow].var(axis=1) / noise[:, deep].var(axis=1)
    assert ratios.mean() == pytest.approx(4, rel=0.2)
    with pytest.raises(InputError, match="The hit map: Expected"):
        PLANCK.sky(hits=-hits)


def test_an_equatorial_survey_in_indexed_files_goes_through_the_command(tmp_path):
    rotator, seen = hp.Rotator(coord="GC"), latitude(64) < -23.6
    turned = GROUND.changed(lambda iqu: np.array(rotator.rotate_map_alms(iqu, False, 128)))
    path = turned.write(tmp_path, hits="hits.fits")
    hp.write_map(tmp_path / "hits.fits", 7.0 * seen, coord="C", dtype=float)
    for iqu, ghz in zip(cut(turned, seen).iqu, turned.bands[:, 0], strict=True):
        options = {"partial": True, "coord": "C", "column_units": "uK_CMB", "overwrite": True}
        hp.write_map(tmp_path / f"{ghz:g}.fits", iqu, dtype=float, **options)
    out = tmp_path / "out"
    assert main(["clean", str(path), "-o", str(out), "--field", "TEB"]) == 0
    assert main(["clean", str(path), "-o", str(tmp_path / "t"), "--errors", "2"]) == 0

    inside = footprint("south, 30%", 16)
    for name in (out / "clean_map.fits", tmp_path / "t/error_map.fits"):
        for one_map in np.atleast_2d(hp.read_map(name, field=None)):
            assert np.mean((one_map != hp.UNSEEN) == inside) > 0.98
    assert fits.getval(out / "clean_map.fits", "FSKY", ext=1) == pytest.approx(0.3, abs=0.01)
    cached = gailc.clean(gailc.load_sky(path))
    assert cached.map == pytest.approx(hp.read_map(out / "clean_map.fits"))
    direct = gailc.clean(cut(GROUND, SOUTH).sky())
    assert rms(cached.map - direct.map, scored(inside, 9), "T") < 1
