"""The paper in one file, and a user's own operators in it."""

import pickle
from pathlib import Path

import healpy as hp
import numpy as np
import pytest
from scipy import stats

import gailc
from gailc import InputError, algorithm, harmonics

BRIEF = {"popsize": 12, "generations": 5, "switch": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def one_point(mothers, fathers, rng):
    head = np.arange(mothers.shape[1]) < rng.integers(mothers.shape[1], size=(len(mothers), 1))
    return np.vstack([np.where(head, mothers, fathers), np.where(head, fathers, mothers)])


def clones(mothers, fathers, rng):
    return np.vstack([mothers, fathers])


def test_it_is_one_short_file():
    assert len(Path(algorithm.__file__).read_text(encoding="utf-8").splitlines()) <= 300


def test_a_is_eq_15_and_the_closed_form_is_the_librarys(mock):
    alm, ell = harmonics.to_alm(mock.modes), np.arange(2, 33)
    a = algorithm.matrix_a(alm, mock.theory_cl)
    cross = hp.alm2cl(alm[3], alm[8])[2:]
    assert a[3, 8] == pytest.approx(np.sum((2 * ell + 1) * cross / mock.theory_cl[2:]))
    weights, exact = algorithm.closed_form(a), gailc.clean(mock, solver="analytic")
    assert weights == pytest.approx(exact.weights, abs=1e-5)
    assert algorithm.reduced_variance(weights, a) == pytest.approx(exact.cost)


def test_ga_ilc_finds_the_minimum_of_a_small_problem():
    weights = algorithm.ga_ilc(np.diag([1.0, 2, 4]), algorithm.Settings(popsize=60, generations=60))
    assert weights == pytest.approx(np.array([4, 2, 1]) / 7, abs=0.02)
    assert weights.sum() == pytest.approx(1)


def test_the_papers_genes_and_gray_code():
    code = algorithm.offset_binary([-1], [1])
    assert algorithm.decode(code, np.ones((1, 25), bool)) == pytest.approx(2.3554431)
    assert "".join(map(str, 1 * algorithm.encode(code, np.array([[5]]))[0])) == f"{5:025b}"
    gray = algorithm.encode(code._replace(code=algorithm.GRAY), np.arange(256)[:, None])
    assert np.all(np.diff(gray, axis=0).sum(axis=1) == 1)


def test_the_pool_rule():
    assert algorithm.pool_size(algorithm.rank_areas(400)) == 2628
    assert algorithm.pool_size(np.ones(49)) == 49
    assert algorithm.pool_size(np.array([1.0, 0])) == np.inf


def test_selection_reads_opposite_sides_of_the_wheel(rng):
    mothers, fathers = algorithm.selection(np.array([4.0, 2, 1, 1]), 8000, rng)
    assert np.all((mothers == 0) != (fathers == 0))  # the fittest has exactly half of it
    assert stats.chisquare(np.bincount(mothers), [4000, 2000, 1000, 1000]).pvalue > 1e-4


def test_crossover_and_mutation_toss_for_each_gene(rng):
    none = np.zeros((4000, 25), bool)
    first, second = np.split(algorithm.crossover(none, ~none, rng), 2)
    assert np.array_equal(first, ~second)
    for genes, p in ((first, 0.5), (algorithm.mutation(none, 0.1, rng), 0.1)):
        assert stats.binomtest(int(genes.sum()), genes.size, p).pvalue > 1e-4
        assert genes.sum(axis=1).var() == pytest.approx(25 * p * (1 - p), rel=0.1)


@pytest.mark.parametrize("p_mut", [0, 0.005, 0.01, 0.06])
def test_a_users_operators_decide_every_gene_at_every_rate(mock, p_mut):
    """Clones of the fittest, never mutated, are all the fittest."""
    solver = gailc.PaperGA(
        selection=lambda areas, pairs, rng: np.zeros((2, pairs), int),
        crossover=clones,
        mutation=lambda children, p_mut, rng: children.astype(int),
        p_mut=p_mut,
        trace=True,
        **BRIEF,
    )
    x = gailc.clean(mock, solver=solver).trace.x
    assert np.allclose(x[1:], x[0, 0], rtol=0, atol=1e-12)


def test_checkpoints_of_sweeps_and_studies_belong_to_their_operator(mock, simulator, tmp_path):
    ends = set()
    for given in ({}, {"crossover": one_point}, {"crossover": clones}):
        options = {"checkpoints": tmp_path, "progress": False, **BRIEF, **given}
        swept = gailc.sweep(mock, [0, 0.02], **options)[1]
        assert swept.cost == gailc.clean(mock, solver="paper_ga", p_mut=0.02, **BRIEF, **given).cost
        study = gailc.monte_carlo(simulator, 2, [0.02], **options)
        ends |= {swept.cost, study.costs[1, 0]}
    assert len(ends) == 6
    assert study.settings["ga"]["crossover"] == "function clones"


def test_an_operator_is_saved_by_name_and_must_be_given_again(mock, tmp_path):
    result = gailc.clean(mock, solver=gailc.PaperGA(crossover=one_point, **BRIEF))
    gailc.save(result, tmp_path)
    with pytest.raises(InputError, match=r"one_point.*crossover=\.\.\."):
        gailc.load_recipe(tmp_path)
    assert gailc.load_recipe(tmp_path, crossover=one_point).run(mock).cost == result.cost

    result = gailc.clean(mock, solver="paper_ga", crossover=lambda *given: clones(*given), **BRIEF)
    stored = pickle.loads(pickle.dumps(result))
    assert np.array_equal(stored.map, result.map)
    with pytest.raises(InputError, match="Give the function again"):
        stored.recipe.run(mock)


@pytest.mark.parametrize(
    ("kind", "operator", "message"),
    [
        ("crossover", "one_point", "must be a function"),
        ("crossover", lambda mothers, fathers: mothers, "raised TypeError"),
        ("crossover", lambda mothers, fathers, rng: mothers, "shape"),
        ("crossover", lambda mothers, fathers, rng: (mothers, fathers), "shape"),
        ("mutation", lambda children, p_mut, rng: None, "True and False"),
        ("mutation", lambda children, p_mut, rng: children + 1, "True and False"),
        ("mutation", lambda children, p_mut, rng: children / 2, "float64"),
        ("selection", lambda areas, pairs, rng: np.full((2, pairs), 12), "from 0 to 11"),
        ("selection", lambda areas, pairs, rng: np.full((2, pairs), -1), "from 0 to 11"),
        ("selection", lambda areas, pairs, rng: [[0], [0, 1]], "selection"),
    ],
)
def test_a_faulty_operator_is_named(mock, kind, operator, message):
    with pytest.raises(InputError, match=message) as caught:
        gailc.clean(mock, solver="paper_ga", **BRIEF, **{kind: operator})
    assert kind in str(caught.value)


def test_an_edit_that_shows_at_one_rate_alone_is_not_resumed(mock, simulator, tmp_path):
    ends, options = set(), {"checkpoints": tmp_path, "progress": False, **BRIEF}
    for least in (0, 0.005):

        def floored(children, p_mut, rng, least=least):
            return algorithm.mutation(children, max(p_mut, least), rng)

        ends.add(gailc.sweep(mock, [0, 0.03], mutation=floored, **options)[0].cost)
        ends.add(
            gailc.monte_carlo(simulator, 1, [0, 0.03], mutation=floored, **options).costs[0, 0]
        )
    assert len(ends) == 4


def test_a_typed_recipe_takes_an_operator(tmp_path):
    (path := tmp_path / "typed.yaml").write_text("solver: paper_ga")
    assert gailc.load_recipe(path, crossover=clones).solver.crossover is clones
    path.write_text("seed: 1")
    with pytest.raises(InputError, match="no meaning for solver 'ga'"):
        gailc.load_recipe(path, crossover=clones)


def test_the_closed_form_takes_a_list_with_a_band_twice(mock):
    alm = list(harmonics.to_alm(mock.modes[[3, 8, 8]]))
    weights = algorithm.closed_form(algorithm.matrix_a(alm, mock.theory_cl))
    assert weights[1] == pytest.approx(weights[2])
    assert weights.sum() == pytest.approx(1)
