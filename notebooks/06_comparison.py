# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Against other methods
#
# Other teams have cleaned the same sky in other ways. SMICA fits a model to the bands' spectra, NILC
# is an ILC that varies with place and scale, Commander fits physical components pixel by pixel, and
# WMAP's ILC has its own weights in 12 regions. If all agree, the CMB that they show is robust.
#
# - The `paper` preset compares with those four official maps.
# - `lite` has the first three. Its WMAP ILC is **rebuilt** here from the five bands and the 12
#   regions, without WMAP's bias correction.
# - A sky with no such maps is compared with gailc's other estimators and, if it is simulated, with
#   its input CMB.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
rates = 128  # mutation rates, from 0 in steps of rate_step
rate_step = 0.0005
popsize = 400  # of the paper's GA
generations = 400
scheduler = None  # the address of a Dask scheduler, or None for this machine's cores
seed = 0

# %%
import numpy as np

import gailc
from gailc.paper import published
from gailc.paper.figures import maps, spectra, tables
from gailc.paper.notebook import CHECKPOINTS, dask_executor, say, start
from gailc.paper.outputs import markdown_text
from gailc.paper.parameters import mutation_rates

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# First the GA-ILC map of the last chapter.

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
others = dict(data.comparisons)
if not others:
    others = {} if data.cmb is None else {"input CMB": data.cmb}
    others["SS-ILC"] = analytic.map
    others["plain ILC"] = gailc.clean(data, "variance", "analytic", needlets=False).map
    if data.noise_cl is not None:
        others["shrunk variance"] = gailc.clean(data, "shrunk_variance", "analytic", needlets=False).map
show(maps.differences(best, others))

# %%
cl = {method: data.spectrum(one_map) for method, one_map in others.items()}
show(spectra.compared_spectra(best, cl))

# %% [markdown]
# ## Reduced variance
#
# Foregrounds raise $\sigma^2$, but a lower value is not always a better map: a fit that cancels some
# CMB lowers it too. The paper's values are for the real sky, so they stand beside ours only there.
# Its two ILC rows also depend on its twelve input maps, which `lite` does not have.

# %%
everything = {"SS-ILC": analytic.map, "GA-ILC": best.map} | others
sigma2 = {method: gailc.reduced_variance(m, data) for method, m in everything.items()}
distance = {method: np.std(m - best.map) for method, m in everything.items()}

under_2015 = None
if sky in ("lite", "paper"):
    earlier = gailc.load_sky(sky, theory="planck2015")
    under_2015 = {method: gailc.reduced_variance(m, earlier) for method, m in everything.items()}
show(tables.reduced_variances(sigma2, distance, data, under_2015))

# %%
nearest, farthest = min(others, key=distance.get), max(others, key=distance.get)
say(f"""The GA-ILC map has {best.map.std():.1f} µK rms. The nearest other map is
{markdown_text(nearest)}, at {distance[nearest]:.1f} µK from it, and none is beyond
{distance[farthest]:.1f} µK.""")

# %% [markdown]
# ## Which theory spectrum?
#
# $\sigma^2$ divides by the theory, so a slightly different spectrum scales every row alike. The paper
# cites Planck 2018's, and that is gailc's default. Yet on the real sky its values for the three Planck
# maps are all below ours by one factor, and Planck 2015's spectrum removes most of it.
#
# This was found after the fact. Having seen the offset, we tried three sets of 2015 parameters, and
# gailc ships the nearest, TT+lowP. Two early best-fit tables came about as close. So the match
# suggests that the paper used an earlier spectrum, and does not prove which. Nothing is rescaled.

# %%
if under_2015:
    planck_maps = ("SMICA", "NILC", "Commander")
    new = [sigma2[method] / published.TABLE4[method] for method in planck_maps]
    old = [under_2015[method] / published.TABLE4[method] for method in planck_maps]
    say(f"""Our σ² of the three Planck maps is {min(new):.5f} to {max(new):.5f} times the paper's
under the 2018 spectrum, and {min(old):.5f} to {max(old):.5f} times under 2015's.""")
else:
    say("The `lite` and `paper` presets, which hold the Planck maps, measure both ratios here.")

# %% [markdown]
# ## Things to try
#
# - Measure the distances off the plane, where `gailc.latitude_zones(20, nside=data.resolution.nside)`
#   is 1. How much of each difference lies in the Galaxy?
# - Add `gailc.clean(data, "shrunk_variance", regions=gailc.latitude_zones(20)).map` to `others`. On
#   the real sky, is it nearer to SMICA than GA-ILC is?
# - Clean `earlier` in place of `data`. Does the choice of spectrum change the map, or only $\sigma^2$?
