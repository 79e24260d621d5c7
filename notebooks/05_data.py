# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Cleaning the sky
#
# Now the GA meets the preset's sky (the paper's section 6). We run it once at each mutation rate and
# keep the run with the least $\sigma^2$. That run is what the paper calls **GA-ILC**. SS-ILC gives
# the exact minimum of the same cost, so no run can end below it.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
skies = 24  # simulated twins, for the error bars; saved outputs use 200
rates = 128  # mutation rates, from 0 in steps of rate_step
rate_step = 0.0005
popsize = 400  # of the paper's GA
generations = 400
scheduler = None  # the address of a Dask scheduler, or None for this machine's cores
seed = 0

# %%
from dataclasses import replace

import numpy as np

import gailc
from gailc.paper import published
from gailc.paper.figures import maps, performance, spectra, tables
from gailc.paper.notebook import CHECKPOINTS, dask_executor, say, start
from gailc.paper.parameters import mutation_rates

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# ## The sweep
#
# `gailc.sweep` gives one result for each rate, and keeps them for the later chapters. If a sky file
# names a mask, zones or constraints, both it and `gailc.clean` use them.

# %%
data = gailc.load_sky(sky)
as_published = {"cost": "reduced_variance", "needlets": False}
search = {"popsize": popsize, "generations": generations, "seed": seed}
p_mut = mutation_rates(rates, rate_step)

analytic = gailc.clean(data, solver="analytic", **as_published)
with dask_executor(scheduler) as executor:
    runs = gailc.sweep(
        data, p_mut, checkpoints=CHECKPOINTS, executor=executor, **search, **as_published
    )
best = min(runs, key=lambda run: run.cost)
if analytic.restraint:
    say(f"""This sky's calibration errors would cancel the CMB, so the weights are restrained
(ε = {analytic.restraint:.2g}). Both SS-ILC and the GA minimise σ² plus that penalty.""")

# %%
show(performance.mutation_sweep(runs, analytic.cost))
median = np.median([run.cost for run in runs])
say(f"""The best run, at {best.p_mut:.2%}, ends {best.cost / analytic.cost - 1:.2%} above the minimum
(the paper, on its own maps: {published.GAP:.2%} at {published.BEST_P_MUT:.0%}). The median run ends
{median / analytic.cost - 1:.0%} above it. Each point is one random run, so the jumps
between neighbouring rates are chance. So are the best run's gap, which the replication report gives
over many seeds, and its rate: the Monte Carlo chapter shows how
far it moves from sky to sky, for the paper's twelve bands. Fewer bands make a shorter chromosome,
which bears a higher rate.""")

# %% [markdown]
# ## Inside three runs
#
# The same seed and rate always give the same run, so we can repeat three of them and record every
# individual. Without mutation a population soon becomes uniform and stops. With much mutation it
# stays spread out. Progress comes in episodes: a lucky child appears, and its genes take over.
# A trace follows one population, so here one set of weights serves the whole sky.

# %%
one_set = replace(analytic.recipe, regions=None, bins=None)
three = [0, best.p_mut, p_mut[-min(3, rates - 1)]]
traced = gailc.sweep(data, three, recipe=one_set, trace=True, **search)
least = gailc.clean(data, recipe=one_set).cost
show(performance.traces(*traced, least))

# %% [markdown]
# ## The weights and the map
#
# The paper's Table 3 can be matched only with the very same files, and the paper names none: it
# speaks of "final-year" maps. Along the valley's floor the weights answer to the slightest difference
# between the bands, such as a recalibration from one data release to the next, while the map hardly
# changes. The published weights therefore stand beside ours only in the `paper` preset, which has
# the same twelve bands, and even there they need not agree.

# %%
show(tables.weights(analytic, best, with_papers=sky == "paper"))

# %%
show(maps.clean_and_difference(best, analytic))
say(f"""The weights differ by up to {np.abs(best.weights - analytic.weights).max():.2f}. The maps
differ by {np.std(best.map - analytic.map):.1f} µK rms, and SS-ILC's map itself has
{np.std(analytic.map):.1f} µK. Weights can drift along the valley's floor and change the map little.""")

# %% [markdown]
# ## The spectrum
#
# Error bars must come from simulations of this sky's own bands. `gailc.uncertainty` makes such
# twins, and cleans each as it would the sky. We give it SS-ILC, which the best GA run tracks. The
# errors are mostly cosmic variance. As in the paper, the spectra are those of the full sky.

# %%
with dask_executor(scheduler) as executor:
    errors = gailc.uncertainty(analytic, skies=skies, mask=False, executor=executor, seed=seed)
show(spectra.clean_spectrum(best, analytic, errors))
apart = np.abs(best.cl - analytic.cl)[2:] / errors.cl_error[2:]
say(f"The two spectra differ by at most {apart.max():.2f} of an error bar.")

# %% [markdown]
# ## Things to try
#
# - Run `gailc.sweep(data, [0.01], seed=list(range(10)))`. How do ten seeds at one rate compare with
#   ten rates at one seed?
# - Add `"mask": gailc.latitude_zones(10)` to `as_published`, which fits the weights off the
#   plane alone. Where does the map get better, and where worse?
# - Run `gailc.clean(data)`, gailc's own GA, and compare its `cost` and `evaluations` with `best`'s.
