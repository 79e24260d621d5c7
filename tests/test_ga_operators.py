"""Each of the engine's operators against its definition. Statistical tests go through `agrees`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gailc import InputError, algorithm, ga
from gailc.ga.engine import packing, product, screen, selection, stream, survival, variation


def agrees(counts, probabilities):
    """A chi-squared test at 1 in 10,000, with the rare outcomes pooled."""
    expected = np.sum(counts) * np.asarray(probabilities) / np.sum(probabilities)
    rare = expected < 10
    counts = np.asarray(counts)
    if rare.any():
        counts, expected = (np.append(v[~rare], v[rare].sum()) for v in (counts, expected))
    return stats.chisquare(counts, expected).pvalue > 1e-4


def bits_of(words):
    """(words, individuals) -> (individuals, genes)"""
    return np.unpackbits(words.T.copy().view(np.uint8), axis=1, bitorder="little").astype(int)


@pytest.fixture
def random():
    return stream.new_stream(np.random.default_rng(1))


def mutations(p_mut, random, shape=(5, 20_001)):
    genes = np.zeros(shape, np.uint64)
    variation.mutate(genes, variation.flip_table(p_mut, shape[1]), random)
    return bits_of(genes)


def test_the_harness_rejects_a_rate_that_is_two_per_cent_off(random):
    flips = mutations(0.0306, random).sum(axis=1)
    assert not agrees(np.bincount(flips, minlength=321), stats.binom.pmf(range(321), 320, 0.03))


def test_every_lane_is_numpys_sfc64(random):
    start = random.copy()
    words = np.concatenate([stream.draw(random, 8 * stream.LANES) for _ in range(2)])
    for lane in range(stream.LANES):
        reference = np.random.SFC64()
        state = np.append(start[lane : -1 : stream.LANES], start[-1])
        reference.state = {**reference.state, "state": {"state": state}}
        assert np.array_equal(words[lane :: stream.LANES], reference.random_raw(16))


@pytest.mark.parametrize("p_mut", [0.0005, 0.01, 0.0635, 0.4])
def test_mutation_flips_each_gene_independently(p_mut, random):
    flipped = mutations(p_mut, random)
    binomial = stats.binom.pmf(range(321), 320, p_mut)
    assert agrees(np.bincount(flipped.sum(axis=1), minlength=321), binomial)
    assert agrees(flipped.sum(axis=0), np.ones(320))
    pair = np.outer([1 - p_mut, p_mut], [1 - p_mut, p_mut]).ravel()
    for a, b in ((flipped[:, ::2], flipped[:, 1::2]), (flipped[:-1:2], flipped[1::2])):
        assert agrees(np.bincount((2 * a + b).ravel(), minlength=4), pair)


def test_mutation_has_the_right_rate_and_scatter_in_a_tiny_population(random):
    totals = [mutations(0.05, random, (1, 5)).sum() for _ in range(3000)]
    assert agrees(np.bincount(totals, minlength=321), stats.binom.pmf(range(321), 320, 0.05))
    assert not mutations(0, random).any()


def test_crossover_tosses_a_fair_coin_for_each_gene(random):
    parents = np.array([[0, 2**64 - 1]] * 2, np.uint64)
    pairs = np.repeat(np.array([[0], [1]], np.uint32), 5000, axis=1)
    first, second = np.split(bits_of(variation.crossover(parents, pairs, random)), 2)
    assert np.array_equal(first, 1 - second)
    assert agrees(
        np.bincount(first.sum(axis=1), minlength=129), stats.binom.pmf(range(129), 128, 0.5)
    )


def test_crossover_conserves_the_alleles_of_a_pair(random):
    genes = stream.draw(random, 30).reshape(3, 10)
    pairs = np.random.default_rng(0).integers(10, size=(2, 77), dtype=np.uint32)
    first, second = np.split(bits_of(variation.crossover(genes, pairs, random)), 2)
    assert np.array_equal(first + second, bits_of(genes)[pairs].sum(axis=0))


@pytest.mark.parametrize("by_rank", [True, False])
def test_the_two_pointers_sit_opposite_on_the_wheel(by_rank, random):
    costs = np.sort(np.random.default_rng(0).lognormal(size=30))
    areas = algorithm.rank_areas(30) if by_rank else algorithm.fitness_areas(costs)
    shares = 1 / (np.arange(1, 31) if by_rank else costs)
    shares /= shares.sum()
    parents = selection.select_parents(selection.make_wheel(areas), 100_000, random)
    for pointer in parents:
        assert agrees(np.bincount(pointer, minlength=30), shares)
    middle = np.cumsum(shares) - shares / 2
    apart = (middle[parents[0]] - middle[parents[1]]) % 1
    assert np.all(np.abs(apart - 0.5) <= shares[parents].sum(axis=0) / 2 + 1e-9)


@pytest.mark.parametrize(
    "costs", [[0, 1, 5], [-3, -3, -3], [-9, -1, 4], [1, np.inf, np.inf], [np.inf] * 3]
)
def test_any_costs_give_a_wheel_that_favours_the_best(costs):
    areas = algorithm.fitness_areas(np.array(costs, float))
    assert areas[0] == 1
    assert np.all(np.diff(areas) <= 0)
    assert areas[-1] >= 0


def first_population(code, count, rng):
    return packing.pack(code, algorithm.first_integers(code, count, rng))


def survivors(costs, popsize):
    """Each one's index, which its genes spell, and its cost."""
    kept = survival.Population(np.empty((1, popsize), np.uint64), np.empty(popsize))
    survival.recruit(kept, survival.Population(np.arange(len(costs), dtype=np.uint64)[None], costs))
    return kept


@given(
    st.integers(2, 3000), st.floats(0.01, 1), st.sampled_from([1, 3, 50, 10**9]), st.integers(0, 2)
)
def test_survivors_are_the_best_in_order(count, share, distinct, arrangement):
    costs = np.random.default_rng(count).integers(distinct, size=count) - 1.0
    costs[costs == 1] = np.inf
    costs = [costs, np.sort(costs), np.sort(costs)[::-1].copy()][arrangement]
    popsize = max(1, int(share * count))
    labels, kept = survivors(costs, popsize)
    assert np.array_equal(kept, np.sort(costs)[:popsize])
    assert np.array_equal(costs[labels[0]], kept)
    assert len(set(labels[0])) == popsize


@pytest.mark.parametrize("scale", [1e-300, 1, -1, 1e290])
def test_survivors_tell_apart_costs_that_differ_in_the_last_bit(scale):
    costs = scale * np.append(0.5, 1 + np.random.default_rng(0).permutation(999) * 2.0**-52)
    kept = survivors(costs, 700)
    assert np.array_equal(kept.costs, np.sort(costs)[:700])


@given(st.integers(1, 40), st.integers(2, 31), st.sampled_from([0, 1, 2]))
def test_decoding_undoes_packing(variables, bits, code):
    signed = code == algorithm.SIGN_MAGNITUDE
    top = 2 ** (bits - signed) - 1
    integers = np.random.default_rng(bits).integers(
        -top * signed, top, (9, variables), endpoint=True
    )
    plain = ga.Encoding(np.zeros(variables), np.ones(variables), top, bits, code)
    assert np.array_equal(packing.unpack(plain, packing.pack(plain, integers)), integers)
    assert np.array_equal(algorithm.decode(plain, algorithm.encode(plain, integers)), integers)


def test_the_papers_encoding_spans_minus_one_to_2_355():
    code = ga.offset_binary([-1], [1])
    ends = packing.unpack(code, np.array([[0, 2**64 - 1]] * 2, np.uint64))
    assert code.bits == 25
    assert ends.ravel() == pytest.approx([-1, 2.3554431], abs=1e-12)
    with pytest.raises(InputError, match="decimals"):
        ga.evolve(np.ravel, ga.sign_magnitude(1, 5, decimals=9), ga.Settings())


@pytest.mark.parametrize("code", [ga.offset_binary([-5, -5], [5, 5]), ga.sign_magnitude(2, 5)])
def test_the_first_population_fills_the_priors_evenly(code):
    x = packing.unpack(code, first_population(code, 20_000, np.random.default_rng(0)))
    assert np.abs(x).max() <= 5
    assert agrees(np.histogram2d(*x.T, 8, [[-5, 5]] * 2)[0].ravel(), np.ones(64))


@given(st.integers(1, 33), st.integers(1, 700))
def test_the_compiled_quadratic_is_the_sum_of_squares(variables, count):
    rng = np.random.default_rng(count)
    matrix, offset = rng.normal(size=(20, variables)), rng.normal(size=20)
    code = ga.offset_binary(-np.ones(variables), np.ones(variables))
    genes = first_population(code, count, rng)
    expected = ((packing.unpack(code, genes) @ matrix.T + offset) ** 2).sum(axis=1)
    found = product.quadratic_costs(
        product.in_tiles(ga.Quadratic.of(matrix, offset).factor), code, genes
    )
    assert found == pytest.approx(expected, rel=1e-11)


def valley(variables, rng):
    """A quadratic with one direction 100 times as stiff as the others."""
    matrix = rng.normal(size=(variables + 2, variables))
    matrix[0] *= 100
    return ga.Quadratic.of(matrix, rng.normal(size=variables + 2))


@given(st.integers(1, 40), st.integers(3, 9), st.integers(-40, 40))
def test_the_heads_alone_bound_the_cost_from_below(variables, decimals, exponent):
    rng = np.random.default_rng(variables)
    cost = ga.Quadratic(valley(variables, rng).factor * 10.0**exponent)
    code = ga.offset_binary(-rng.random(variables), rng.random(variables), decimals=decimals)
    sieve = screen.Screen.of(cost.factor, code, 0.1)
    words = len(first_population(code, 1, rng))
    genes = rng.integers(2**64, size=(words, 500), dtype=np.uint64)
    bounds = screen.lower_bounds(sieve, genes)
    for tails in (0, 2**64 - 1):
        genes[len(sieve.slopes) :] = tails
        costs = cost(packing.unpack(code, genes))
        assert np.all(bounds <= costs * (1 + 1e-12))
        assert np.median(bounds / costs) > 0.8


@pytest.mark.parametrize("parents_cost", [1e-3, 1, 300, 1e4, np.inf])
def test_the_screen_keeps_every_survivor_whatever_it_expects_of_them(parents_cost, random):
    rng = np.random.default_rng(0)
    cost, code = valley(8, rng), ga.offset_binary(-np.ones(8), np.ones(8))
    genes = first_population(code, 200, rng)
    parents = rng.integers(200, size=(2, 1500), dtype=np.uint32)
    children = variation.crossover(genes, parents, random.copy())
    expected = np.sort(cost(packing.unpack(code, children)))[:200]
    population = survival.Population(genes, np.full(200, float(parents_cost)))
    sieve, no_flips = screen.Screen.of(cost.factor, code, 0), variation.flip_table(0, 3000)
    found = screen.contenders.py_func(sieve, code, population, parents, no_flips, random)
    assert np.sort(found.costs)[:200] == pytest.approx(expected, rel=1e-11)
    assert cost(packing.unpack(code, found.genes)) == pytest.approx(found.costs, rel=1e-11)
    assert len(found.costs) < 1000 or parents_cost != 300


def test_the_screen_mutates_every_gene_once(random):
    code, count = ga.offset_binary(-np.ones(8), np.ones(8)), 20_000
    genes = packing.pack(code, np.zeros((count, 8), int))
    sieve = screen.Screen.of(valley(8, np.random.default_rng(0)).factor, code, 0.1)
    # All must survive, and the screen's limits admit them in three lots.
    population = survival.Population(genes, screen.lower_bounds(sieve, genes) / 2)
    parents, flips = np.zeros((2, count // 2), np.uint32), variation.flip_table(0.1, count)
    found = screen.contenders.py_func(sieve, code, population, parents, flips, random)
    flipped = algorithm.encode(
        code, np.rint((packing.unpack(code, found.genes) + 1) * 1e7).astype(int)
    )
    binomial = stats.binom.pmf(range(201), 200, 0.1)
    assert agrees(flipped.sum(axis=0), np.ones(200))
    assert agrees(np.bincount(flipped.sum(axis=1), minlength=201), binomial)


def test_the_screen_is_only_for_whole_binary_heads():
    factor, ones = valley(8, np.random.default_rng(0)).factor, np.ones(8)
    binary, short = ga.offset_binary(-ones, ones), ga.offset_binary(-ones, ones, decimals=2)
    codes = binary, short, binary._replace(code=algorithm.GRAY), ga.sign_magnitude(8, 1)
    assert [screen.Screen.of(factor, code, 0.1).applies for code in codes] == [True] + 3 * [False]
