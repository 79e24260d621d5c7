"""Recipes as values, masks and regions as people bring them, and sweeps."""

import pickle
from dataclasses import FrozenInstanceError, replace
from types import SimpleNamespace

import astropy.units as u
import healpy as hp
import numpy as np
import pytest

import gailc
from gailc import InputError, Recipe, harmonics, latitude_zones
from gailc.ilc.paper_ga import PaperSearch
from gailc.sky.theory import theory_cl

QUICK = {"popsize": 40, "generations": 30}
ZONES = latitude_zones(20)


def test_a_result_keeps_a_recipe_that_makes_it_again(mock, simulator):
    choices = {"mask": latitude_zones(3), "regions": ZONES, "deproject": "dust", "seed": 4}
    result = gailc.clean(mock, "variance", "paper_ga", prior=np.full(12, 2), **QUICK, **choices)
    assert result.recipe == Recipe("variance", gailc.PaperGA(prior=[2] * 12, **QUICK), **choices)
    assert result.recipe != replace(result.recipe, mask=latitude_zones(4))
    again = pickle.loads(pickle.dumps(result.recipe))
    assert np.array_equal(again.run(mock).map, result.map)
    other = gailc.clean(simulator.sky(1), recipe=result.recipe, p_mut=0.02)
    assert (other.p_mut, other.recipe.solver.popsize, other.weights.shape) == (0.02, 40, (2, 12))


def test_a_recipe_cannot_change():
    mask = ZONES.astype(float)
    recipe = Recipe(mask=mask)
    mask[:] = 0
    assert recipe.mask.any()
    with pytest.raises(FrozenInstanceError):
        recipe.seed = 1
    with pytest.raises(ValueError, match="read-only"):
        recipe.mask[0] = 0


def test_a_skys_own_choices_are_the_defaults(mock):
    sky = replace(mock, choices={"regions": ZONES, "solver": gailc.PaperGA(**QUICK), "seed": 2})
    assert gailc.clean(sky).recipe == Recipe(**sky.choices)
    assert gailc.clean(sky, solver="paper_ga").recipe == Recipe(**sky.choices)
    assert gailc.clean(sky, solver="analytic").weights.shape == (2, 12)
    assert gailc.clean(sky, recipe=Recipe()).weights.shape == (12,)
    assert gailc.sweep(sky, [0.01])[0].recipe == Recipe(**sky.choices)


def test_an_unpicklable_cost_leaves_its_name(mock):
    result = gailc.clean(mock, lambda maps: maps.var(axis=1), "paper_ga", **QUICK)
    again = pickle.loads(pickle.dumps(result))
    assert np.array_equal(again.map, result.map)
    assert again.cost_name == "<lambda>"
    with pytest.raises(InputError, match="Give the function again"):
        again.recipe.run(mock)


@pytest.mark.parametrize(
    ("choices", "lmax", "expected"),
    [
        ({}, 32, False),
        ({}, 33, True),
        ({"cost": {"shrunk_variance": 1, "variance": 2}, "regions": ZONES}, 64, True),
        ({"needlets": True}, 32, True),
        ({"needlets": False}, 64, False),
        ({"solver": "paper_ga"}, 64, False),
        ({"cost": "huber"}, 64, False),
        ({"bins": [(2, 20), (21, 64)]}, 64, False),
    ],
)
def test_needlets_are_the_default_for_variances_beyond_the_papers_scales(choices, lmax, expected):
    assert (Recipe(**choices).needlets_at(lmax) is not None) == expected


def test_the_alm_are_healpys(mock):
    result = gailc.clean(mock, solver="analytic")
    assert hp.alm2cl(result.alm) == pytest.approx(result.cl)
    window = np.zeros(33)
    window[mock.resolution.ells] = mock.resolution.window
    assert hp.alm2map(hp.almxfl(result.alm, window), 16) == pytest.approx(result.map)


def test_a_band_gets_no_weight_in_a_bin_that_it_does_not_resolve(mock):
    modes = mock.modes * np.where((np.arange(12) == 0)[:, None], mock.resolution.ells <= 16, 1)
    sky = replace(mock, modes=modes, reach=np.r_[16, [32] * 11])
    for cost in ("reduced_variance", "shrunk_variance"):
        weights = gailc.clean(sky, cost, "analytic", bins=[(2, 16), (17, 32)]).weights
        assert abs(weights[1, 0]) < 1e-12 < abs(weights[0, 0])


def test_a_masked_array_masks(mock):
    masked = np.ma.array(np.ones(len(ZONES)), mask=ZONES == 0)
    assert (
        Recipe(mask=masked) == Recipe(mask=ZONES) == Recipe(mask=hp.ma(ZONES - 1.0, badval=-1) + 1)
    )
    with pytest.raises(InputError, match="every pixel"):
        Recipe(regions=masked)
    with pytest.raises(InputError, match="whole maps"):
        gailc.clean(mock).apply(np.ma.masked_greater(mock.maps, 1000))


def test_a_mask_that_rings_is_clipped(mock):
    ringing = hp.smoothing(ZONES.astype(float), np.radians(1))
    assert ringing.min() < -0.005
    smooth, sharp = (gailc.clean(mock, solver="analytic", mask=mask) for mask in (ringing, ZONES))
    assert np.std(smooth.map - sharp.map) < 0.5


def test_quantities_convert(mock):
    assert np.array_equal(latitude_zones(np.radians(20) * u.rad), ZONES)
    result = gailc.clean(mock, solver="analytic")
    assert result.apply(mock.maps / 1e3 * u.mK) == pytest.approx(result.map)


@pytest.mark.parametrize("beam_deg", [0, 9, 14, 21])
def test_regions_keep_the_top_of_the_spectrum_under_any_beam(beam_deg):
    sky = gailc.load_sky("mock", beam_deg=beam_deg)
    result = gailc.clean(sky, solver="analytic", regions=ZONES)
    assert result.cl[26:] == pytest.approx(harmonics.spectrum(sky.cmb_modes)[26:], rel=0.15)


def test_many_regions_blend_as_a_few_do():
    sky = gailc.Simulator(freqs_ghz=[30, 90, 220], depth_uk_arcmin=100).sky()
    result = gailc.clean(sky, solver="analytic", regions=np.arange(3072) // 384)
    blended = (result.layout.regions * (result.weights @ sky.maps)).sum(axis=0)
    assert result.modes == pytest.approx(sky.resolution.to_modes(blended), abs=1e-5)


def test_too_many_regions_for_the_memory_are_refused():
    resolution = replace(gailc.load_sky("mock").resolution, nside=512)
    with pytest.raises(InputError, match="limit at Nside 512 is 16"):
        Recipe(regions=np.arange(48) % 17).layout(SimpleNamespace(resolution=resolution))


def test_a_sweep_gives_one_result_for_each_seed_and_rate(mock):
    results = gailc.sweep(mock, [0, 0.02], seed=[3, 1], **QUICK)
    assert [(r.seed, r.p_mut) for r in results] == [(3, 0), (3, 0.02), (1, 0), (1, 0.02)]
    assert len({result.cost for result in results}) == 4
    for result in results:
        alone = gailc.clean(mock, solver="paper_ga", seed=result.seed, p_mut=result.p_mut, **QUICK)
        assert alone.recipe == result.recipe
        assert np.array_equal(alone.weights, result.weights)


@pytest.mark.parametrize("format_1", [False, True])
def test_a_checkpoint_serves_only_its_own_cost(mock, tmp_path, format_1):
    def sweep(cost, **more):
        return gailc.sweep(mock, [0.01], cost=cost, generations=60, popsize=30, **more)[0]

    def plain(maps):
        return maps.var(axis=1)

    first = sweep(plain, checkpoints=tmp_path)
    (path,) = tmp_path.glob("*/*.json")
    if format_1:  # the same content, under a name without the digest
        path = path.rename(path.with_name("seed_0_p_mut_0.01.json"))
    written = path.stat().st_mtime_ns

    def floored(maps):
        return np.maximum(plain(maps), 2 * first.cost)

    def dented(maps):  # it differs close to the minimum, but not at it
        return plain(maps) - 20 * (np.abs(plain(maps) / first.cost - 1.1) < 0.05)

    for other in [floored] if format_1 else [floored, dented]:
        assert np.array_equal(sweep(other, checkpoints=tmp_path).weights, sweep(other).weights)
    kept = set(tmp_path.glob("*/*.json"))
    assert sweep(plain, checkpoints=tmp_path).cost == first.cost
    assert (set(tmp_path.glob("*/*.json")), path.stat().st_mtime_ns) == (kept, written)


def test_a_bin_edge_must_be_a_whole_number():
    assert gailc.Recipe(bins=[(2, 16.0), (17, 32)]).bins == ((2, 16), (17, 32))
    with pytest.raises(gailc.InputError, match="whole numbers"):
        gailc.Recipe(bins=[(2, 16.9), (17, 32)])


@pytest.mark.parametrize(
    ("choices", "told"),
    [
        ({}, False),
        ({"solver": "ga"}, True),
        ({"popsize": 100}, True),
        ({"popsize": 30, "needlets": False}, False),
    ],
)
def test_the_caller_is_told_when_no_ga_runs(choices, told, caplog):
    gailc.clean(gailc.load_sky("mock", nside=32), **choices)
    assert ("No GA ran" in caplog.text) == told


def test_a_sweep_runs_only_what_its_checkpoints_lack(mock, simulator, tmp_path, monkeypatch):
    ran, search = [], PaperSearch.__call__

    def counted(self, seed):
        if self.settings.generations == QUICK["generations"]:
            ran.append((seed.entropy, self.settings.p_mut))
        return search(self, seed)

    def sweep(sky, rates, **more):
        ran.clear()
        return gailc.sweep(sky, rates, seed=[0, 1], checkpoints=tmp_path, **QUICK, **more)

    expected = gailc.sweep(mock, [0.01, 0.02], seed=[0, 1], **QUICK)
    monkeypatch.setattr(PaperSearch, "__call__", counted)
    sweep(mock, [0.01])
    (damaged,) = tmp_path.glob("*/seed_1_*")
    damaged.write_text(damaged.read_text().replace("1", "2", 1))
    resumed = sweep(mock, [0.01, 0.02], switch=20)
    assert sorted(ran) == [(0, 0.02), (1, 0.01), (1, 0.02)]
    for before, after in zip(expected, resumed, strict=True):
        assert (after.cost, after.evaluations) == (before.cost, before.evaluations)
        assert np.array_equal(after.weights, before.weights)
    for sky, more in ((simulator.sky(0), {}), (mock, {"mask": ZONES}), (mock, {"elite": 1})):
        sweep(sky, [0.01], **more)
        assert len(ran) == 2


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"needlets": True, "cost": "huber"}, "needlets=False"),
        ({"needlets": "yes"}, "needlets must be"),
        ({"restraint": -1}, "restraint"),
        ({"restraint": True}, "restraint"),
        ({"maks": ZONES}, "Did you mean 'mask'"),
        ({"recipe": "out"}, "load_recipe"),
        ({"solver": gailc.Analytic(), "popsize": 4}, "no meaning"),
        ({"mask": [[1, 2], [3]]}, "array of numbers"),
    ],
)
def test_bad_choices_are_named(mock, choices, message):
    with pytest.raises(InputError, match=message):
        gailc.clean(mock, **choices)


def test_more_regions_than_needlets_can_hold_are_refused_at_once(mock):
    resolution = replace(mock.resolution, nside=256, lmax=512, beam_deg=0.5)
    modes = np.zeros((12, 513**2 - 4))
    modes[:, resolution.ells <= 32] = mock.modes
    sky = replace(mock, modes=modes, resolution=resolution, theory_cl=theory_cl(512))
    with pytest.raises(InputError, match=r"regions, not 64.*needlets=False"):
        gailc.clean(sky, regions=np.arange(768) // 12)


@pytest.mark.parametrize(("own", "nside"), [(16, 4), (4, 16), (8, 8)])
def test_masks_are_regraded_as_healpy_does(own, nside):
    maps = np.random.default_rng(0).random((2, 12 * own**2))
    assert harmonics.regrade(maps, nside) == pytest.approx(hp.ud_grade(maps, nside))
