"""Whole runs: against the plain algorithm, on the paper's trial, and when things go wrong."""

import signal
import threading
from functools import partial

import numpy as np
import pytest
from scipy import stats

from gailc import InputError, algorithm, ga
from gailc.ga import paper
from gailc.ga.engine import loop, screen
from gailc.paper import published, stall, trial
from gailc.parallel import check_cancelled, run_all

VALLEY = ga.Quadratic.of(
    np.array([[30, 25, 0], [0, 3, 2], [1, 0, 1], [0, 0, 0.0]]), np.array([5, -1, 0.3, 1])
)
CODE = ga.offset_binary(-np.ones(3), np.ones(3), decimals=3)
FINE = ga.offset_binary(-np.ones(3), np.ones(3))
SMALL = {"popsize": 12, "generations": 8, "switch": 3}


@pytest.fixture(autouse=True)
def _screen_at_any_rate(monkeypatch):
    monkeypatch.setattr(screen, "LEAST_FLIPS", 0)
    assert screen.Screen.of(VALLEY.factor, CODE, 0).applies


def plain_runs(code=CODE, **changes):
    """The sorted costs of every generation of `algorithm.evolve`."""
    settings = algorithm.Settings(**{"p_mut": 0.04, **SMALL, **changes})
    runs = (
        algorithm.evolve(VALLEY, code, settings, np.random.default_rng([1, s])) for s in range(400)
    )
    return np.array([[generation.costs for generation in run] for run in runs])


def least_p_value(literal, code=CODE, **changes):
    settings = ga.Settings(**{"p_mut": 0.04, **SMALL, **changes})
    ours = np.array(
        [ga.evolve(VALLEY, code, settings, seed=s, trace=True).trace.costs for s in range(1000)]
    )
    places = [(generation, rank) for generation in (0, 1, 3, 5, 8) for rank in (0, 6, 11)]
    return min(stats.ks_2samp(ours[:, g, r], literal[:, g, r]).pvalue for g, r in places)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"p_mut": 0},
        {"p_mut": 0.3, "elite": 2},
        {"pool": "individuals"},
        {"max_pool": 14},
        {"code": CODE._replace(code=algorithm.GRAY)},
        {"code": ga.sign_magnitude(3, 1, decimals=3)},
    ],
)
def test_the_engine_has_the_statistics_of_the_algorithm(changes):
    assert least_p_value(plain_runs(**changes), **changes) > 1e-4


@pytest.mark.parametrize("change", [{"p_mut": 0.12}, {"pool": "individuals"}])
def test_that_comparison_notices_another_algorithm(change):
    assert least_p_value(plain_runs(), **change) < 1e-4


def plain(x):
    """The same cost, which the engine cannot tell is a quadratic, and so does not screen."""
    return VALLEY(x)


def test_without_mutation_the_screen_changes_nothing():
    settings = ga.Settings(p_mut=0, popsize=100, generations=8, switch=3)
    screened, unscreened = (ga.evolve(cost, FINE, settings, trace=True) for cost in (VALLEY, plain))
    assert np.array_equal(screened.trace.x, unscreened.trace.x)
    assert screened.evaluations == unscreened.evaluations


def test_a_python_cost_runs_the_same_loop_as_an_unscreened_quadratic(monkeypatch):
    monkeypatch.setattr(screen, "LEAST_FLIPS", np.inf)
    compiled, interpreted = (
        ga.evolve(cost, CODE, ga.Settings(**SMALL), seed=3, trace=True) for cost in (VALLEY, plain)
    )
    assert np.array_equal(compiled.trace.x, interpreted.trace.x)


def test_with_mutation_the_screen_keeps_the_statistics():
    settings = ga.Settings(**{**SMALL, "p_mut": 0.1, "popsize": 40})
    screened, unscreened = (
        np.array([ga.evolve(cost, FINE, settings, seed=s, trace=True).trace.costs for s in seeds])
        for cost, seeds in ((VALLEY, range(600)), (plain, range(600, 1200)))
    )
    places = np.ix_([1, 3, 5, 8], [0, 20, 39])
    assert stats.ks_2samp(screened, unscreened, method="asymp").pvalue[places].min() > 1e-4


def test_pauses_for_ctrl_c_do_not_change_the_run(monkeypatch):
    run = partial(ga.evolve, VALLEY, FINE, ga.Settings(**SMALL))
    whole = run()
    monkeypatch.setattr(loop, "SEGMENTS_PER_CALL", 600)
    paused = run()
    assert (paused.cost, paused.evaluations) == (whole.cost, whole.evaluations)


def test_the_seed_decides_the_run_and_a_trace_does_not():
    settings = ga.Settings(**SMALL)
    traced, again, other = (
        ga.evolve(VALLEY, CODE, settings, seed=s, trace=t)
        for s, t in ((1, True), (1, False), (2, False))
    )
    assert traced.cost == again.cost != other.cost
    assert traced.trace.x.shape == (9, 12, 3)
    assert VALLEY(traced.trace.x) == pytest.approx(traced.trace.costs)
    assert np.array_equal(traced.trace.x[-1, 0], traced.x)


@pytest.mark.parametrize("cost", [VALLEY, plain])
def test_parents_die_unless_there_is_an_elite(cost):
    published_ga, elitist = (
        ga.evolve(
            cost, CODE, ga.Settings(p_mut=0.3, popsize=10, generations=60, elite=e), trace=True
        )
        for e in (0, 1)
    )
    assert np.diff(published_ga.trace.costs[:, 0]).max() > 0
    assert np.diff(elitist.trace.costs[:, 0]).max() <= 0


def test_rank_selection_makes_5256_children_a_generation():
    assert (
        ga.evolve(VALLEY, CODE, ga.Settings(generations=3, switch=0)).evaluations == 400 + 3 * 5256
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"p_mut": 5},
        {"p_mut": -0.1},
        {"p_mut": np.nan},
        {"p_mut": "0.1"},
        {"popsize": 10**7},
        {"popsize": 1},
        {"generations": 10**9},
        {"generations": 2.5},
        {"pool": "pair"},
        {"max_pool": 3},
    ],
)
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ga.Settings(**setting)


def test_eq_20_gives_the_near_misses_of_table_2():
    x = np.zeros((3, 11))
    x[:, 0] = 0, 1e-7, 4e-7
    expected = [1, published.TABLE2[2][3], published.TABLE2[3][3]]
    assert 1 / trial.trial_cost(x) == pytest.approx(expected, abs=5e-15, rel=0)


@pytest.mark.parametrize("row", published.TABLE1)
def test_each_row_of_table_1_reaches_one_within_20_runs(row):
    assert any(trial.run_trial(*row[:3], seed=seed) == 1 for seed in range(20))


def test_nine_of_the_published_weights_sit_on_hamming_cliffs():
    genes = stall.genes_of(np.array([w for _, w in published.TABLE3.values()][:-1]))
    assert int("".join(map(str, genes[0])), 2) == 0x970000
    assert np.sum(stall.final_runs(genes) >= 10) == 9


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (lambda x: np.where(x[:, 0] > 0, 1, np.nan), "NaN"),
        (lambda x: np.where(x[:, 0] > 0, 1, -np.inf), "-inf"),
        (lambda x: x.sum(), "shape"),
        (lambda x: x.sum(axis=0), "axis=1"),
        (lambda x: x[:, 0] * 1j, "real number"),
        (lambda x: x[:, 7], "raised IndexError"),
        (ga.Quadratic(np.full((4, 4), np.nan)), "finite"),
        (ga.Quadratic(np.ones((4, 4))), "triangular"),
        ("variance", "function"),
    ],
)
def test_a_bad_cost_is_refused_by_both_gas(cost, message):
    with pytest.raises(InputError, match=message):
        ga.evolve(cost, CODE, ga.Settings(**SMALL))
    with pytest.raises(InputError, match=message):
        ga.minimize(cost, np.zeros(3), 1)


def test_a_quadratic_must_have_the_encodings_variables():
    with pytest.raises(InputError, match="shape"):
        ga.evolve(VALLEY, ga.sign_magnitude(5, 1), ga.Settings(**SMALL))


def test_infinity_rules_a_vector_out():
    found = ga.evolve(
        lambda x: np.where(x[:, 0] > 0.9, plain(x), np.inf), CODE, ga.Settings(**SMALL)
    )
    assert found.x[0] > 0.9


@pytest.mark.parametrize("cost", [VALLEY, plain])
@pytest.mark.parametrize("in_a_worker", [False, True])
def test_ctrl_c_ends_a_run_of_several_minutes(cost, in_a_worker, monkeypatch):
    looks, main = [], threading.main_thread().ident

    def look():
        looks.append(None)
        if len(looks) == 2:  # a moment later, when compiled code is running
            threading.Timer(0.002, signal.pthread_kill, (main, signal.SIGINT)).start()
        assert len(looks) < 300, "the run went on"
        check_cancelled()

    monkeypatch.setattr(paper, "check_cancelled", look)
    run = partial(ga.evolve, cost, FINE, ga.Settings(popsize=20_000, generations=100_000))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(run_all([run])) if in_a_worker else run()
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(looks) < 300


def test_a_trace_too_large_for_memory_is_refused_at_once():
    code = ga.offset_binary(-np.ones(63), np.ones(63))
    with pytest.raises(InputError, match="trace of 63 variables"):
        ga.evolve(lambda x: 1 / 0, code, ga.Settings(generations=12_000), trace=True)
