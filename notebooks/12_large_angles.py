# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The largest angles
#
# The paper's title promises the CMB's large angular scale features. Four have drawn notice ever
# since the first full-sky maps:
#
# - the power of the **quadrupole** and of the **octupole**, $D_2$ and $D_3$;
# - their **alignment**. Each has an axis $\hat n$ about which $\sum_m m^2\,|a_{\ell m}(\hat n)|^2$ is
#   largest, and the two axes lie close together (de Oliveira-Costa et al. 2004);
# - a **lack of correlation** beyond 60°, measured by
#   $S_{1/2} = \int_{-1}^{1/2} C(\theta)^2\,{\rm d}\cos\theta$, where
#   $C(\theta) = \sum_\ell \frac{2\ell+1}{4\pi}\,C_\ell\,P_\ell(\cos\theta)$.
#
# The Galaxy is brightest on just these scales. So we ask of each feature how well the cleaning
# knows it, and how rare it is. They are first measured on the full sky, from $\ell = 2$ to 32.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
skies = 24  # simulated twins of the sky; saved outputs use 200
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
from gailc.io import downloads
from gailc.io.healpix import read_galactic
from gailc.paper import large_angles
from gailc.paper.figures import anomalies
from gailc.paper.notebook import CHECKPOINTS, dask_executor, say, start
from gailc.paper.parameters import mutation_rates
from gailc.sky.theory import kinematic_quadrupole

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# ## Our maps, and their errors
#
# `gailc.uncertainty` repeats a cleaning on simulated twins of the sky, each with other foregrounds
# and noise. What is left of those two in a twin is one error that our map might have. GA-ILC has
# SS-ILC's errors, and its own distance from SS-ILC on top.

# %%
data = gailc.load_sky(sky)
exact = {"cost": "reduced_variance", "needlets": False}  # the paper's SS-ILC
search = {"popsize": popsize, "generations": generations, "seed": seed, "checkpoints": CHECKPOINTS}

results = {"SS-ILC": gailc.clean(data, solver="analytic", **exact)}
if data.noise_cl is not None:
    results["shrunk variance"] = gailc.clean(data, "shrunk_variance", "analytic", needlets=False)

errors = {}
with dask_executor(scheduler) as executor:
    for method, result in results.items():
        twins = gailc.uncertainty(result, skies, mask=False, executor=executor, seed=seed)
        errors[method] = twins.residual_modes
    runs = gailc.sweep(data, mutation_rates(rates, rate_step), executor=executor, **search, **exact)
results["GA-ILC"] = min(runs, key=lambda run: run.cost)
errors["GA-ILC"] = errors["SS-ILC"] + results["GA-ILC"].modes - results["SS-ILC"].modes

modes = {method: result.modes for method, result in results.items()}
for method, other_map in data.comparisons.items():
    modes.setdefault(method, data.resolution.to_modes(other_map))
if data.cmb_modes is not None:
    modes["input CMB"] = data.cmb_modes
show(anomalies.multipole_maps(modes["SS-ILC"], "SS-ILC", data))

# %% [markdown]
# ## How rare?
#
# A $p$-value is the share of pure CMB skies, drawn from the theory, whose statistic is as low as
# ours. A statistic's cleaning error is how far it moves, in rms, when a twin's error is taken off our
# map.

# %%
ours = {method: large_angles.statistics(one) for method, one in modes.items()}
redrawn = {method: large_angles.statistics(modes[method] - errors[method]) for method in errors}
pure_skies = large_angles.gaussian_skies(data.theory_cl, 10_000, seed)
chance = large_angles.statistics(pure_skies)

show(anomalies.against_chance(ours, redrawn, chance, data))
show(anomalies.statistics_table(ours, redrawn, chance, data, twins.label))

# %%
lines = []
for i, statistic in enumerate(large_angles.NAMES):
    p = large_angles.p_values(ours["SS-ILC"], chance)[i]
    low, high = np.percentile(large_angles.p_values(redrawn["SS-ILC"], chance)[:, i], [16, 84])
    lines.append(f"- {statistic}: p = {p:.1%}, and {low:.1%} to {high:.1%} within the errors.")
say("For SS-ILC:\n\n" + "\n".join(lines))

# %% [markdown]
# These statistics were chosen after the real sky had been seen, and they are not independent: a low
# quadrupole also lowers $S_{1/2}$. So a small $p$ here is weaker evidence than it looks.

# %%
show(anomalies.correlation(modes, data))

# %% [markdown]
# ## Beside published values
#
# Most published values of $S_{1/2}$ are for a masked sky, where it is far lower. Planck 2018 VII
# (arXiv:1906.02552) measures it off the common mask, which drops about a quarter of the sky. Herold
# et al. (arXiv:2509.03720) set that mask against one of 1%, and the copies of SMICA, NILC and Commander
# in `lite` are theirs. We took both sets of numbers from a summary of those papers, not from the papers.
#
# Their estimators keep finer scales than our $\ell = 32$, and their masks are on other grids, so expect
# agreement to some tens of per cent. For the alignment, Herold et al. use multipole vectors in place of
# our axes, and find $p$ = 0.05% to 0.13%.

# %%
if sky == "lite":
    common_mask = read_galactic(downloads.fetch([downloads.COMMON_MASK])[0])
    show(anomalies.published_table(modes, pure_skies, np.asarray(common_mask), data))
else:
    say("The published values are those of the real sky. The `lite` preset sets ours beside them.")

# %% [markdown]
# ## The kinematic quadrupole
#
# The Sun's motion gives the CMB a dipole and, at second order, a quadrupole
# $T_0\beta^2 Q(\nu)(\cos^2\theta - \frac13)$, where $Q$ rises from 1 with frequency. It is no part of
# the primordial sky. Planck's maps come without it. WMAP's hold it, and gailc's presets take it out.
#
# Here we put it back and clean again: into the bands that it was taken from, and then into every
# band. A signal that only some bands hold is scaled by the sum of their weights.

# %%
if data.field == "T":
    moving = {}
    if data.quadrupole_removed.any():
        moving["left in the bands that had it"] = data.with_kinematic_quadrupole()
    signal = np.zeros_like(data.modes)
    for band in np.flatnonzero(~data.is_template):
        signal[band] = kinematic_quadrupole(data.resolution.lmax, data.freqs_ghz[band])
    moving["added to every band"] = replace(data, modes=data.modes + signal)

    cases = {"none added": modes["SS-ILC"]}
    for case, other in moving.items():
        cases[case] = gailc.clean(other, solver="analytic", **exact).modes
    show(anomalies.kinematic_table(cases, chance, data))
else:
    say("Polarisation has no kinematic quadrupole.")

# %% [markdown]
# ## Things to try
#
# - Add `gailc.clean(data, "variance", "analytic")` to `results`. Does the plain ILC know the
#   quadrupole as well as SS-ILC does?
# - Measure the angle between `large_angles.axis(modes["SS-ILC"], 3)` and the dipole, at
#   (l, b) = (264°, 48°). Had you thought of that test before you saw the map?
# - Keep only the skies of `chance` whose $D_2$ is as low as ours. How rare is our $S_{1/2}$ among them?
