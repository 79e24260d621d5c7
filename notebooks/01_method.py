# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The method
#
# Every microwave map is the CMB plus foregrounds plus noise. In thermodynamic units the CMB is the
# same in every band, and the rest is not. An **internal linear combination** (ILC) adds the bands
# with weights that sum to one,
#
# $$\mathbf P = \sum_i w_i\,\Delta\mathbf T_i, \qquad \sum_i w_i = 1 \qquad\text{(Eqs. 5 and 7)},$$
#
# so the CMB passes through untouched, and it picks the weights that leave the least of all else.
# Equation and figure numbers are those of Nayak & Saha (arXiv:2102.06569).

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
repeats = 20  # each GA of the last two sections runs five times as often
seed = 0

# %%
import inspect

import numpy as np

import gailc
from gailc import algorithm, harmonics
from gailc.paper.figures import diagrams, maps, performance
from gailc.paper.notebook import say, start

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# ## The input maps
#
# Each band is taken to spherical harmonics. Its own beam and pixel window are divided out, the
# monopole and dipole are dropped, and a common beam and pixel window are put in.

# %%
data = gailc.load_sky(sky)
show(maps.bands(data))

# %% [markdown]
# ## What to minimise
#
# The plain ILC minimises the variance of the pixels (Eq. 10). The largest scales dominate that
# variance, and they are few, so the fit easily mistakes CMB for foreground. **SS-ILC** (after
# Sudevan & Saha) divides each multipole by the power that the CMB should have there, so that all
# modes count alike. Its cost is the *reduced variance*,
#
# $$\sigma^2 = \sum_{\ell=2}^{\ell_\max} (2\ell+1)\frac{C_\ell}{C'_{\ell,\rm th}}
# = \mathbf w^{\sf T} A\,\mathbf w \qquad\text{(Eqs. 17 and 12)},$$
#
# where $C'_{\ell,\rm th}$ is the theory spectrum times the squared beam and pixel window. The
# minimum has a closed form, $\mathbf w \propto A^{-1}\mathbf e$ with $\mathbf e = (1, \dots, 1)$
# (Eq. 14).
#
# At high resolution `gailc.clean` would let the weights vary over the sky. These chapters keep the
# paper's single set, with `needlets=False`. One safeguard stays on: if a calibration error were
# cancelling the CMB, the weights would be restrained. On the presets nothing is, and SS-ILC is exact.

# %%
plain_ilc = gailc.clean(data, cost="variance", solver="analytic", needlets=False)
ss_ilc = gailc.clean(data, cost="reduced_variance", solver="analytic", needlets=False)

modes = data.modes.shape[1]
best_band = gailc.reduced_variance(data.maps[~data.is_template], data).min()
say(f"""A pure CMB map has σ² near its number of modes: {modes:,} ± {(2 * modes) ** 0.5:.0f}.
Over the full sky, the best single band has {best_band:,.0f},
the plain ILC {gailc.reduced_variance(plain_ilc.map, data):,.0f},
and SS-ILC {gailc.reduced_variance(ss_ilc.map, data):,.0f}.""")
if ss_ilc.restraint:
    say(f"""This sky's calibration errors would cancel the CMB, so the weights are restrained
(ε = {ss_ilc.restraint:.2g}). SS-ILC is therefore not the exact minimum here.""")

# %% [markdown]
# ## A genetic algorithm in place of the formula
#
# Most other costs have no closed form. The paper therefore finds the weights with a genetic
# algorithm (GA), which needs nothing but the cost's values, and tests it on $\sigma^2$, where the
# answer is known. One weight follows from the others, since they sum to one. Each of the rest is
# written as a binary number, and the digits in a row make a *chromosome*. A *population* of
# chromosomes then breeds, and the *fitness* $1/\sigma^2$ (Eq. 19) decides who breeds most.

# %%
show(diagrams.flowchart())

# %% [markdown]
# ## The algorithm, step by step
#
# One file, [`gailc/algorithm.py`](../gailc/algorithm.py), holds all of this on plain arrays. We now
# take it through one generation, on a small problem: a simulated sky with four bands. It starts from
# their $a_{\ell m}$.

# %%
small = gailc.Simulator(freqs_ghz=[44, 70, 100, 143], depth_uk_arcmin=100).sky(seed=seed)
A = algorithm.matrix_a(harmonics.to_alm(small.modes), small.theory_cl)  # Eq. 15
exact = algorithm.closed_form(A)  # Eq. 14
least = algorithm.reduced_variance(exact, A)  # Eq. 12
say(f"SS-ILC's weights are {exact.round(3).tolist()}, with σ² = {least:,.1f}.")


# %% [markdown]
# **Genes (3.1.1 and 3.1.2).** Three weights are free. Each is spelt by 25 genes, as
# $(w + 1) \times 10^7$ in binary. The first population is drawn within $\pm 1$, and sorted by cost.


# %%
def cost(x):
    return algorithm.reduced_variance(algorithm.with_last_weight(x), A)


rng = np.random.default_rng(seed)
encoding = algorithm.offset_binary([-1, -1, -1], [1, 1, 1])
first = algorithm.encode(encoding, algorithm.first_integers(encoding, 30, rng))
population, costs = algorithm.survivors(first, cost(algorithm.decode(encoding, first)), 30)
genes = "".join("1" if gene else "0" for gene in population[0, :25])
say(f"""The fittest of 30 has σ² = {costs[0]:,.0f}. Its first segment, `{genes}`, spells
{algorithm.decode(encoding, population)[0, 0]:.7f}.""")

# %% [markdown]
# **Selection (3.1.3 and 3.1.4).** Each individual owns an area of a wheel: at first in proportion to
# its fitness, later to 1/rank, which keeps up the pressure when all are nearly as fit. One spin gives
# a pair, read at two opposite pointers. The wheel spins $\lceil 1/\min_i p_i\rceil$ times, with $p_i$
# the shares, so that even the least fit can expect a turn.

# %%
areas = algorithm.rank_areas(30)
pairs = int(algorithm.pool_size(areas))
chosen = algorithm.selection(areas, pairs, rng)
mothers, fathers = population[chosen]
say(f"""By rank there are {pairs} pairs. The fittest owns {areas[0] / areas.sum():.0%} of the wheel,
and got {np.mean(chosen == 0):.0%} of the places.""")

# %% [markdown]
# **Crossover, mutation and survival (3.1.5).** For each gene a coin toss decides whether the two
# parents swap it. Each gene of each child then flips with probability $P_{\rm mut}$. The parents die,
# and the best children take their place.

# %%
for operator in (algorithm.crossover, algorithm.mutation):
    say(f"```python\n{inspect.getsource(operator)}```")
children = algorithm.mutation(algorithm.crossover(mothers, fathers, rng), 0.02, rng)
population, next_costs = algorithm.survivors(children, cost(algorithm.decode(encoding, children)), 30)
say(f"The median σ² goes from {np.median(costs):,.0f} to {np.median(next_costs):,.0f}.")

# %% [markdown]
# The next figure is not a sketch: it shows what those functions did to four individuals.

# %%
show(diagrams.operators(seed))

# %% [markdown]
# Crossover only reshuffles the genes on which the parents differ. Once a whole population agrees on
# a gene, nothing but mutation can change it. That is why the paper studies $P_{\rm mut}$ so closely.
#
# ## The loop, and its compiled twin
#
# `algorithm.evolve` repeats those steps. With the paper's own operators, `gailc.clean` runs a compiled
# twin of it instead, which packs the genes into machine words. The two draw their random numbers
# differently, so we compare them over many runs.

# %%
settings = {"popsize": 30, "generations": 30, "p_mut": 0.02}
seeds = rng.integers(2**32, size=5 * repeats)


def race(**operators):
    """The least σ² in each generation of each run, as gailc.clean finds it."""
    solver = gailc.PaperGA(prior=1, trace=True, **settings, **operators)
    runs = gailc.sweep(small, [solver.p_mut], seed=seeds, solver=solver)
    return np.array([run.trace.costs[:, 0] for run in runs])


def compare(histories):
    ends = np.log10(np.array(list(histories.values()))[:, :, -1] / least - 1)
    means, errors = ends.mean(axis=1), ends.std(axis=1, ddof=1) / np.sqrt(len(seeds))
    one, other = histories
    say(f"""The logarithm of the final gap averages {means[0]:.2f} ± {errors[0]:.2f} for {one}, and
{means[1]:.2f} ± {errors[1]:.2f} for {other}. They differ by
{abs(means[0] - means[1]) / np.hypot(*errors):.1f} standard errors; chance alone gives less than 2
in 19 cases of 20.""")


plain = []
for _ in seeds:
    generations = algorithm.evolve(cost, encoding, algorithm.Settings(**settings), rng)
    plain.append([generation.costs[0] for generation in generations])
twins = {"algorithm.py": np.array(plain), "its compiled twin": race()}
show(performance.race("plain_ga", twins, least, small))
compare(twins)


# %% [markdown]
# ## A crossover of your own
#
# The textbook crossover cuts both parents at one point and swaps their tails. That keeps most weights
# whole, where the paper's mixes the digits of every one. Give `PaperGA` any function with the
# arguments of `algorithm.crossover`, and gailc runs `algorithm.evolve` with it. `selection=` and
# `mutation=` work the same way.


# %%
def one_point(mothers, fathers, rng):
    pairs, genes = mothers.shape
    is_head = np.arange(genes) < rng.integers(1, genes, size=(pairs, 1))
    return np.vstack([np.where(is_head, mothers, fathers), np.where(is_head, fathers, mothers)])


rivals = {"the paper's crossover": twins["its compiled twin"], "one point": race(crossover=one_point)}
show(performance.race("crossover_race", rivals, least, small))
compare(rivals)

# %% [markdown]
# ## Things to try
#
# - Set `p_mut` to 0 in `settings`. After how many generations do the curves go flat, and which
#   crossover suffers more?
# - Write a tournament as `selection=`. The population is sorted, so of two random places the lower wins.
# - Compare `plain_ilc.weights` with `ss_ilc.weights`, and then the two maps.
