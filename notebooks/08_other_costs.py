# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Other costs
#
# The point of a GA is that it needs no formula for the answer. The paper closes by asking what other
# costs would give. First we write one that only a global search can minimise. Then we rank it, and
# many others, on skies whose CMB is known.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
foregrounds = "galaxy"  # of the simulations: galaxy or pysm; saved outputs use pysm
skies = 24  # simulated skies; saved outputs use 200
popsize = 400  # of the paper's GA
generations = 400
seed = 0

# %%
import numpy as np
from scipy import optimize

import gailc
from gailc.ilc.solvers import search_box
from gailc.paper import league
from gailc.paper.figures import costs
from gailc.paper.notebook import say, start
from gailc.paper.outputs import markdown_text

show = start(globals())
data = gailc.load_sky(sky)

# %% [markdown]
# ## A cost with many minima
#
# A variance listens to its brightest pixels, which lie in the Galactic plane. A median ignores them,
# however bright they are. So let us minimise the median size of a pixel. We take it of the *whitened*
# map, in which every $a_{\ell m}$ is divided by the theory's $\sqrt{C_\ell}$, as it is in $\sigma^2$.
#
# A cost gets a batch of trial maps, shape `(n, pixels)`, and returns `n` numbers. Lower is better.
# `CostOf` says which form of the sky it wants: `"maps"`, `"whitened"`, `"alm"` or `"cl"`.


# %%
def median_deviation(maps, pixel_weight):
    sizes = np.abs(maps.compress(pixel_weight > 0, axis=1))
    middle = sizes.shape[1] // 2
    return np.partition(sizes, middle, axis=1)[:, middle]


robust = gailc.CostOf("whitened", median_deviation)
budget = 10_000  # the default, 20,000 for each free weight, would do a little better
solver = gailc.GA(max_evaluations=budget)
runs = [gailc.clean(data, recipe=gailc.Recipe(robust, solver, seed=seed + i)) for i in range(3)]
best = min(runs, key=lambda run: run.cost)
best.converged, best.stop_reason, best.spread_uk

# %% [markdown]
# Each time that another pixel becomes the median, the cost has a corner, and many of the corners are
# minima. A local method stops in one of the nearest. We give two of SciPy's the same budget, in the
# coordinates that the GA uses. Each starts at SS-ILC, and again at random whenever it stops.

# %%
problem = gailc.Recipe(robust).plan(data).problems[0]
cost, space, radius = search_box(problem)
rng = np.random.default_rng(seed)
ends = {"L-BFGS-B": [], "Nelder-Mead": []}
for method, descents in ends.items():
    first, spent = np.zeros(len(space.axes)), 0  # SS-ILC
    while spent < budget:
        found = optimize.minimize(lambda x: cost(x[None])[0], first, method=method)
        descents.append(found.fun)
        first, spent = rng.uniform(-radius, radius, len(first)), spent + found.nfev
ends["GA"] = [run.cost for run in runs]

along = np.linspace(-0.5, 1.5, 801)
ss_ilc = problem.quadratic_best
line = problem.cost(ss_ilc + along[:, None] * (best.weights - ss_ilc))
show(costs.rugged_cost(along, line, ends, data.label))

# %%
apart = max(np.std(run.map - best.map) for run in runs)
say(f"""SS-ILC's map has a median deviation of {np.interp(0, along, line):.4f}. At best, L-BFGS-B
reaches {min(ends["L-BFGS-B"]):.4f} and Nelder-Mead {min(ends["Nelder-Mead"]):.4f}.
The three runs of the GA reach {best.cost:.4f} to {max(ends["GA"]):.4f}.

`converged` is true only when independent searches agree on the minimum, which is rare among so many.
These three maps lie up to {apart:.1f} µK apart, which is how loosely this cost pins the map down. A
single run says the same of its own searches, in `spread_uk`. Whether a lower cost means a cleaner map
is another question.""")

# %% [markdown]
# ## The entrants
#
# With $u$ the map's pixels scaled to zero mean and unit variance, the skewness is
# $S = \langle u^3\rangle$ and the excess kurtosis $K = \langle u^4\rangle - 3$. Both vanish on
# average for a Gaussian CMB, and not for the Galaxy.
#
# | Cost | Formula |
# |---|---|
# | skewness, kurtosis | $S^2$, $K^2$ |
# | negentropy | $S^2/12 + K^2/48$ |
# | Huber | quadratic within the CMB's rms, linear beyond |
# | whitened … | the same, of the whitened map |
# | shrunk variance | $\sigma^2$, plus penalties on noise and Galactic spectra that the data scale |
#
# SS-ILC also enters with a mask, with zones of latitude, with multipole bins, and with dust nulled.
# Each entrant is a `Recipe`, and ours joins them, with half the budget.

# %%
simulator = gailc.Simulator(foregrounds)
paper_ga = gailc.PaperGA(popsize=popsize, generations=generations)
ours = {"whitened median": gailc.Recipe(robust, gailc.GA(max_evaluations=budget // 2))}
entrants = league.recipes(simulator.sky(), paper_ga) | ours

# %% [markdown]
# ## On simulated skies
#
# Here the truth is known. All entrants clean the same skies, so their differences are more certain
# than the error bars, which are standard errors of the mean.

# %%
scores = league.score(simulator, entrants, skies, seed=seed)
scores = dict(sorted(scores.items(), key=lambda item: item[1].high_latitude_uk))
simulated = f"{simulator.label}; {skies} skies"
show(costs.league_figure(scores, simulated))

# %%
show(costs.league_table(scores, simulated))

# %%
high = {entrant: score.high_latitude_uk[0] for entrant, score in scores.items()}
say(f"""**The paper's question, as measured.** Away from the plane SS-ILC is off by
{high["SS-ILC"]:.2f} µK, and the least error is {min(high.values()):.2f} µK, by
*{min(high, key=high.get)}*.

- *Whitening.* The plain ILC is off by {high["plain ILC"]:.1f} µK and Huber's loss by
  {high["Huber"]:.1f} µK. On the whitened map, Huber's loss gives {high["whitened Huber"]:.2f} µK. A map's
  pixels are ruled by a few large-scale modes, which the weights can cancel by chance.
- *Robust and moment costs.* The whitened median gives {high["whitened median"]:.2f} µK, and adding
  whitened negentropy to σ² gives {high["σ² + whitened negentropy"]:.2f} µK. For a Gaussian CMB, SS-ILC is
  already the most likely map, so these have little to add, and the median discards much.
- *Moments alone.* Kurtosis gives {high["kurtosis"]:.1f} µK, and whitened negentropy
  {high["whitened negentropy"]:.1f} µK. They set one or two conditions on many weights, so a whole surface of
  maps meets them. Amplified noise does too, so gailc keeps their search near the least variance, and they owe
  most of their place in the table to that.
- *Priors on the weights.* The shrunk variance gives {high["shrunk variance"]:.2f} µK. It brings knowledge
  that the map's own statistics lack.""")

# %% [markdown]
# ## On the preset's sky
#
# A real sky has no known truth, so we measure the distance to other teams' maps, which have errors
# of their own. The last column is how much each estimator's own error varies over simulations of
# this sky's bands: a rough guide to which differences in the table matter.

# %%
if data.comparisons:
    references = data.comparisons
elif data.cmb is not None:
    references = {"input CMB": data.cmb}
else:
    references = {"SS-ILC": entrants["SS-ILC"].run(data).map}
twin, twins = gailc.Simulator.like(data, foregrounds), max(2, min(skies // 3, 20))
entrants = league.recipes(data, paper_ga) | ours
rows = league.on_sky(data, entrants, references, twin, twins, seed=seed)
show(costs.distances_table(rows, data.label, f"{twins} skies ({twin.label})"))
say(f"""Nearest to {markdown_text(next(iter(references)))} is: {rows[0]["estimator"]}. No estimator
was fitted to a reference map.""")

# %% [markdown]
# ## Things to try
#
# 1. Take the largest pixel in place of the median, and drop `max_evaluations`. That cost has corners
#    but one minimum. Does `converged` come true, and what becomes of `spread_uk`?
# 2. Write $\sigma^2$ yourself with `gailc.CostOf("cl", ...)` and `data.theory_cl`, and check it against
#    SS-ILC. Then leave out $\ell < 10$.
# 3. Give the median a mask, `mask=gailc.latitude_zones(20)`. Does it need one as much as a variance does?
