"""Ensembles and the Monte Carlo study: the same numbers however they are run, and nothing lost."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import gailc
from gailc import InputError, ga, parallel
from gailc.galaxy import galaxy
from gailc.ilc.paper_ga import PaperGA
from gailc.ilc.recipe import Recipe
from gailc.paper.notebook import dask_executor
from gailc.sim import ensemble
from gailc.sim.ensemble import run_ensemble
from gailc.sim.study import ARRAYS, read_record, sky_path

RATES = [0, 0.01, 0.03]
QUICK = {"popsize": 40, "generations": 30}


def run(simulator, folder, skies=4, p_mut=RATES, **settings):
    return gailc.monte_carlo(
        simulator, skies, p_mut, checkpoints=folder, progress=False, **(QUICK | settings)
    )


def same(a, b):
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ARRAYS)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_rate_gives_the_same_run_alone_and_in_any_sweep(mock):
    forward, backward = (
        gailc.sweep(mock, rates, seed=4, **QUICK) for rates in (RATES, RATES[::-1])
    )
    alone = gailc.clean(mock, solver="paper_ga", p_mut=0.03, seed=4, **QUICK)
    assert [result.p_mut for result in forward] == RATES
    assert forward[2].cost == backward[0].cost == alone.cost
    assert np.array_equal(forward[2].weights, alone.weights)
    with pytest.raises(InputError, match="p_mut"):
        gailc.sweep(mock, [0.01, 5])


def test_the_executor_does_not_matter(simulator, mock, tmp_path):
    expected = run(simulator, tmp_path / "default")
    costs = [result.cost for result in gailc.sweep(mock, RATES, cost="huber", **QUICK)]
    for i, pool in enumerate([ThreadPoolExecutor(1), ProcessPoolExecutor(1, get_context("spawn"))]):
        with pool:
            assert same(run(simulator, tmp_path / str(i), executor=pool), expected)
            assert [
                r.cost for r in gailc.sweep(mock, RATES, cost="huber", executor=pool, **QUICK)
            ] == costs


def test_a_dask_cluster_that_loses_a_worker(simulator, tmp_path):
    distributed = pytest.importorskip("distributed")
    size = {"skies": 60, "generations": 100}
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with (
        cluster,
        dask_executor(cluster.scheduler_address) as executor,
        ThreadPoolExecutor(1) as side,
    ):
        running = side.submit(run, simulator, tmp_path / "dask", executor=executor, **size)
        wait_for(lambda: list(tmp_path.glob("dask/*/sky_*")) or running.done())
        cluster.workers[0].process.process._process.kill()
        assert not running.done()
        assert same(running.result(), run(simulator, tmp_path / "local", **size))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_study_resumes_to_the_same_numbers(simulator, tmp_path, how):
    size = {"skies": 100_000, "p_mut": RATES, **QUICK}
    code = (
        "import gailc, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"gailc.monte_carlo(gailc.Simulator(), checkpoints={str(tmp_path / 'a')!r}, **{size})"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(tmp_path.glob("a/*/sky_*")))
        process.send_signal(how)
    kept = {path: path.stat().st_ino for path in tmp_path.glob("a/*/sky_*")}
    size["skies"] = len(kept) + 3
    assert same(run(simulator, tmp_path / "a", **size), run(simulator, tmp_path / "b", **size))
    assert {path: path.stat().st_ino for path in kept} == kept
    assert len(list((tmp_path / "a").iterdir())) == 1


def test_more_skies_extend_a_study_and_a_damaged_one_is_redone(simulator, tmp_path):
    first = run(simulator, tmp_path, 3)
    damaged = sky_path(first.folder, 1)
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        gailc.Study.load(first.folder)
    assert np.array_equal(run(simulator, tmp_path, 5).best[:3], first.best)
    assert gailc.Study.load(first.folder).skies == 5


def test_no_flipped_bit_in_a_checkpoint_goes_unnoticed(tmp_path):
    path = sky_path(run(gailc.Simulator(nside=8), tmp_path, 1).folder, 0)
    whole, expected = path.read_bytes(), read_record(path)
    # The headers of the first array and of the archive, where a checksum is easily passed over.
    for place in [*range(150), *range(len(whole) - 90, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        found = read_record(path)
        assert found is None or all(np.array_equal(found[n], expected[n]) for n in ARRAYS)


def test_a_study_resumes_whenever_its_numbers_would_be_the_same(simulator, tmp_path, monkeypatch):
    folder = run(simulator, tmp_path, 1).folder
    monkeypatch.setattr(gailc, "__version__", "99")
    monkeypatch.setattr(np, "__version__", "99")
    typed = [{"switch": np.int64(20)}, {"prior": 1}, {"dependent": "353"}, {"decimals": 7}]
    assert {run(simulator, tmp_path, 1, **one).folder for one in typed} == {folder}
    assert run(gailc.Simulator(names="abcdefghijkl"), tmp_path, 1).folder == folder


def test_changed_settings_data_or_code_never_reuse_results(
    simulator, tmp_path, monkeypatch, caplog
):
    changes = [{}, {"seed": 1}, {"p_mut": [0, 0.01]}]
    folders = {run(simulator, tmp_path, 1, **change).folder for change in changes}
    assert not caplog.text
    folders.add(run(simulator, tmp_path, 1, generations=31).folder)
    assert "has another generations" in caplog.text
    folders |= {run(simulator, tmp_path, 1, **c).folder for c in [{"prior": 2}, {"decimals": 6}]}
    folders.add(run(gailc.Simulator(galaxy(1)), tmp_path, 1).folder)
    assert len(folders) == 7

    before, evolve = run(simulator, tmp_path / "code", 1).folder, ga.evolve
    monkeypatch.setattr(ga, "evolve", lambda *given, seed, trace: evolve(*given, seed=1))
    assert run(simulator, tmp_path / "code", 1).folder != before
    assert f"{before.name} is kept, but has another outcome of a brief run" in caplog.text


def test_a_study_keeps_one_set_of_unrestrained_weights(tmp_path):
    source = gailc.Simulator(nside=32, gain_scatter=0.01)
    sky = source.sky(0)
    bands = sky.modes / sky.cmb_sigma
    weights = np.linalg.solve(bands @ bands.T, np.ones(12))
    found = run(source, tmp_path, 1).analytic_weights[0]
    assert found == pytest.approx(weights / weights.sum(), abs=1e-4)


def test_an_ensemble_gives_each_recipes_result_on_each_sky(simulator, monkeypatch):
    monkeypatch.setattr(ensemble, "RECIPES_PER_JOB", 2)
    recipes = [Recipe(solver=PaperGA(p_mut=rate, **QUICK)) for rate in RATES]
    recipes += [Recipe("variance", "analytic"), Recipe(solver=PaperGA(popsize=8, generations=2))]
    found = list(run_ensemble(simulator, recipes, lambda result: result, [5, 2], seed=3))
    for index, results in zip([5, 2], found, strict=True):
        for recipe, result in zip(recipes, results, strict=True):
            plan = recipe.plan(simulator.sky(index, seed=3))
            alone = plan.result(recipe, [job() for job in plan.jobs(recipe, index)])
            assert result.recipe == recipe
            assert result.weights == pytest.approx(alone.weights)
    with pytest.raises(InputError, match="list of at least one"):
        next(run_ensemble(simulator, recipes[0], len, 1))


def test_a_study_in_format_1_opens(tmp_path):
    """Written from the description in the docs. Every later version must pass this unchanged."""
    resolution = {"nside": 2, "beam_deg": 9.0, "lmax": 2}
    settings = {"format": 1, "label": "simulated", "p_mut": [0, 0.01], "theory_cl": [0, 0, 1]}
    (tmp_path / "study.json").write_text(json.dumps(settings | {"resolution": resolution}))
    modes = {name: np.full(5, i) for i, name in enumerate(["cmb", "best", "unmutated", "analytic"])}
    weights = {"weights": np.eye(2), "analytic_weights": [0.5, 0.5]}
    np.savez(tmp_path / "sky_000000.npz", costs=[6, 5], analytic_cost=4, **weights, **modes)
    study = gailc.Study.load(tmp_path)
    assert study.gaps.tolist() == [[0.5, 0.25]]
    assert study.cl("unmutated").tolist() == [[0, 0, 4]]
    (tmp_path / "study.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer gailc"):
        gailc.Study.load(tmp_path)


def test_jobs_are_drawn_only_as_results_are_used():
    drawn = []
    results = parallel.run_all(drawn.append(i) or (lambda: time.sleep(0.001)) for i in range(10**6))
    next(results)
    results.close()
    assert len(drawn) <= parallel.IN_FLIGHT


@pytest.fixture(scope="module")
def study(simulator, tmp_path_factory):
    return run(simulator, tmp_path_factory.mktemp("study"), 120)


def test_a_studys_statistics_are_those_of_its_maps(study, simulator):
    skies = [simulator.sky(i) for i in range(study.skies)]
    best = np.array(
        [w[c.argmin()] @ s.maps for w, c, s in zip(study.weights, study.costs, skies, strict=True)]
    )
    residuals = best - [sky.cmb for sky in skies]
    assert np.allclose(study.residual_maps("best"), residuals, atol=1e-7)
    assert study.mean_residual_cl("best") == pytest.approx(
        skies[0].spectrum(residuals.mean(axis=0))
    )
    assert study.bias("best")[0] == pytest.approx(
        skies[0].spectrum(best).mean(axis=0) - study.theory_cl
    )
    assert study.gaps.min() > 0


def test_only_the_paired_test_sees_the_ilc_bias(study):
    bias, error = study.power_bias("analytic")
    assert -11 / 1085 - 3 * error < bias < -5 * error
    assert np.all(study.bias("analytic")[1][2:] > abs(bias) * study.theory_cl[2:])
