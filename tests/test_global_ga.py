"""`ga.minimize`, on functions whose minima are known."""

import numpy as np
import pytest
from scipy.optimize import linprog

from gailc import InputError, ga
from gailc.ga import grid
from gailc.paper.trial import trial_cost


def sphere(x):
    return np.square(x - 3).sum(axis=1)


def rosenbrock(x):
    return 1 + (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rotation(variables, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(variables, variables)))[0]


@pytest.mark.parametrize("polish", [False, True])
@pytest.mark.parametrize("floor", [7.0, 0.0, -7.0])
def test_it_leaves_its_box_and_descends_a_tilted_valley(floor, polish):
    matrix = np.geomspace(1, 300, 6)[:, None] * rotation(6)
    best = 40 * np.random.default_rng(0).normal(size=6)
    found = ga.minimize(
        lambda x: floor + (((x - best) @ matrix.T) ** 2).sum(axis=1), np.zeros(6), 1, polish=polish
    )
    assert found.converged
    assert found.x == pytest.approx(best, abs=1e-4)
    assert found.rivals == pytest.approx(np.tile(best, (3, 1)), abs=1e-3)


def test_a_quadratic_need_not_be_round():
    matrix = np.geomspace(1, 1e4, 5)[:, None] * rotation(5)
    found = ga.minimize(ga.Quadratic.of(matrix, -matrix @ np.ones(5)), np.zeros(5), 1)
    assert found.converged
    assert found.x == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("polish", [False, True])
def test_it_follows_rosenbrocks_bend(polish):
    found = ga.minimize(rosenbrock, np.full(3, -1.0), 1, polish=polish)
    assert found.x == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("variables", [1, 2, 11])
@pytest.mark.parametrize("popsize", [None, 2, 64])
def test_a_smooth_cost_stops_early(variables, popsize):
    found = ga.minimize(sphere, np.zeros(variables), 1, popsize=popsize)
    assert found.converged and "agree" in found.reason
    assert found.x == pytest.approx(3, abs=1e-7)
    assert found.evaluations < 5000


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_global_peak_of_eq_20_wherever_it_is(seed):
    peak = np.random.default_rng(seed).uniform(-4, 4, 11)
    found = ga.minimize(lambda x: trial_cost(x - peak), np.zeros(11), 5, seed=seed)
    assert found.cost == pytest.approx(1, abs=1e-8)


def test_larger_populations_find_that_peak_when_the_variables_are_mixed():
    found = ga.minimize(lambda x: trial_cost((x - 1.3) @ rotation(3)), np.zeros(3), 5)
    assert found.cost == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("budget", [300, 3000, None])
def test_at_a_corner_it_meets_the_linear_programme_or_says_that_it_has_not(seed, budget):
    rng = np.random.default_rng(seed)
    slopes, levels = rng.normal(size=(60, 2 + seed)), rng.normal(size=60)
    rows = np.column_stack([slopes, -np.ones(60)])
    exact = linprog(np.eye(3 + seed)[-1], rows, -levels, bounds=(None, None)).fun
    found = ga.minimize(
        lambda x: (x @ slopes.T + levels).max(axis=1), np.zeros(2 + seed), 1, max_evaluations=budget
    )
    assert found.converged or budget
    assert not found.converged or found.cost == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize(
    ("cost", "least"),
    [
        (lambda x: np.cosh(np.clip(20 * (x - 1), -700, 700)).mean(axis=1), 1),
        (lambda x: 1e9 + np.abs(x - 1).sum(axis=1), 1e9),
        (lambda x: 1 + np.abs(x[:, 0] - 1), 1),
        (lambda x: 1e-30 * sphere(x), 0),
        (lambda x: np.where(x[:, 0] > 1, np.inf, sphere(x)), 4),
        (lambda x: 1e10 * (x[:, 0] > 1) + sphere(x), 4),
        (lambda x: np.where(np.abs(x).max(axis=1) > 1e-3, np.inf, 1 + sphere(3 + x - 5e-4)), 1),
        (lambda x: np.where(x[:, 0] < 30, np.inf, 1 + sphere(x - 40)), 1),
    ],
    ids=[
        "steep",
        "offset",
        "idle variables",
        "tiny",
        "wall",
        "penalty",
        "narrow room",
        "distant room",
    ],
)
def test_convex_costs_of_awkward_scale(cost, least):
    found = ga.minimize(cost, np.zeros(3), 5)
    assert found.converged
    assert found.cost == pytest.approx(least, rel=0, abs=1e-6 if least else 1e-40)


def test_searches_that_reach_one_cost_in_different_places_say_so():
    found = ga.minimize(lambda x: ((x * x).sum(axis=1) - 1) ** 2, np.zeros(3), 1)
    assert found.converged and "different places" in found.reason
    assert np.linalg.norm(found.rivals, axis=1) == pytest.approx(1)


@pytest.mark.parametrize("budget", [1, 2, 50, 333, 5000])
def test_it_counts_its_evaluations_and_keeps_to_its_budget(budget):
    seen = []

    def cost(x):
        seen.extend(costs := trial_cost(x @ rotation(8)))
        return costs

    found = ga.minimize(cost, np.full(8, 0.3), 5, max_evaluations=budget)
    assert found.evaluations == len(seen) == budget
    assert found.cost == min(seen) == pytest.approx(cost(found.x[None])[0])
    assert not found.converged and f"all {budget:,} evaluations" in found.reason


@pytest.mark.parametrize(
    ("cost", "reason"),
    [(lambda x: x.sum(axis=1), "without bound"), (lambda x: np.full(len(x), np.inf), "infinite")],
)
def test_a_cost_without_a_minimum_does_not_converge(cost, reason):
    found = ga.minimize(cost, np.zeros(3), 1)
    assert not found.converged and reason in found.reason


def test_noise_does_not_pass_for_agreement():
    rng = np.random.default_rng(0)
    found = ga.minimize(lambda x: sphere(x) + rng.normal(size=len(x)), [0], 1, max_evaluations=5000)
    assert not found.converged


def test_the_seed_alone_decides_the_outcome():
    first, again, other = (ga.minimize(rosenbrock, [0, 0], 1, seed=seed).x for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_without_mutation_children_have_only_their_parents_genes():
    rng = np.random.default_rng(0)
    clones = grid.breed(np.full((20, 9), grid.LINES[40]), np.ones(20), 0, rng)
    assert np.all(clones == grid.LINES[40])
    mixed = grid.breed(np.array([[-9.0] * 9, [9.0] * 9]), np.ones(2), 0, rng)
    assert set(mixed.ravel()) == {grid.LINES[0], grid.LINES[-1]}  # which are one flip apart
    assert np.all(np.ptp(mixed, axis=1) > 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": [0, np.nan]}, "start"),
        ({"start": []}, "start"),
        ({"start": [[0, 0]]}, "start"),
        ({"radius": 0}, "radius"),
        ({"popsize": 1}, "popsize"),
        ({"polish": "no"}, "polish"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"cost": lambda x: x[:, 0] * np.nan}, "NaN"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        ga.minimize(**{"cost": sphere, "start": [0, 0], "radius": 1, **arguments})
