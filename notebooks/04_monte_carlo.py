# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The Monte Carlo study
#
# On the real sky nobody knows the true CMB. On simulated skies we do, so we can measure what the
# method leaves behind and what it takes away (the paper's section 5).
#
# Every sky here is **simulated**, whatever the preset: the paper's 12 bands, with the same
# foregrounds each time, a new Gaussian CMB, and new white noise. The paper mentions no noise; we add
# it, because without it $A$ is all but singular. The GA cleans each sky once at every mutation rate.
# A sky's *best-mutated* run is the one with the least $\sigma^2$.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
foregrounds = "galaxy"  # of the simulations: galaxy or pysm; saved outputs use pysm
skies = 24  # simulated skies; saved outputs use 200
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
from gailc.paper.figures import maps, performance, spectra
from gailc.paper.notebook import CHECKPOINTS, dask_executor, say, start
from gailc.paper.parameters import mutation_rates
from gailc.sky.theory import dl_per_cl

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# `gailc.monte_carlo` saves each finished sky, so it is safe to interrupt, and it is instant the
# second time.

# %%
with dask_executor(scheduler) as executor:
    study = gailc.monte_carlo(
        gailc.Simulator(foregrounds),
        skies,
        p_mut=mutation_rates(rates, rate_step),
        popsize=popsize,
        generations=generations,
        seed=seed,
        checkpoints=CHECKPOINTS,
        executor=executor,
    )
say(f"{study.skies} skies × {len(study.p_mut)} rates = {study.costs.size:,} runs of the GA.")

# %% [markdown]
# ## What is left in the maps

# %%
show(maps.residuals(study))
rms = {case: study.residual_maps(case).std() for case in ("unmutated", "best", "analytic")}
say(f"""The rms error is {rms["unmutated"]:,.1f} µK without mutation and {rms["best"]:.1f} µK at the
best rate. SS-ILC gives {rms["analytic"]:.1f} µK.""")

# %% [markdown]
# ## Is the spectrum biased?
#
# Even a perfect map has only $2\ell+1$ modes at each $\ell$, so its spectrum scatters about the
# theory by the *cosmic variance* $\sqrt{2/(2\ell+1)}\,C_\ell$. The mean over $n$ skies has the
# standard error $\sigma_\mu$, the scatter over $\sqrt n$. Figures 6 and 7 use the mean of the clean
# maps' spectra.

# %%
show(spectra.study_spectrum(study))
excess, error = study.bias("best")
say(f"The largest deviation from the theory is {np.abs(excess[2:] / error[2:]).max():.1f} σ_μ.")

# %%
show(spectra.mutation_bias(study))
excess, error = study.bias("unmutated")
say(f"""Without mutation, {np.sum(excess[2:] > 3 * error[2:])} of {len(excess[2:])} multipoles are
over 3 σ_μ high. Such a population freezes before it has removed the Galaxy. What is left lies along
the plane, symmetric between north and south, which favours even ℓ.""")

# %% [markdown]
# ## The residual that every sky shares
#
# Averaging the residual maps over the skies removes most of what is random, and keeps the foreground
# that the weights cannot cancel. The paper bounds its power without saying whether it means $C_\ell$
# or $D_\ell = \ell(\ell+1)C_\ell/2\pi$. We read it as $D_\ell$, the stricter choice for $\ell > 2$.

# %%
bound = published.RESIDUAL_POWER_UK2
show(spectra.residual_power(study, bound))
cl = study.mean_residual_cl("best")
say(f"""The GA's residual peaks at {(cl * dl_per_cl(len(cl) - 1)).max():.2g} µK² in D_ℓ, or
{cl.max():.2g} µK² in C_ℓ. The paper's bound is {bound} µK², for its own foreground model.""")

# %% [markdown]
# ## A sharper test
#
# Figure 6 compares with the theory, so cosmic variance sets its errors. Subtracting each sky's *own*
# input spectrum cancels that variance. It reveals the ILC bias: every free weight can cancel one CMB
# mode that happens to look like a foreground. Foregrounds and noise that remain push the other way.

# %%
show(spectra.paired_bias(study))
free, modes = study.weights.shape[-1] - 1, study.cmb.shape[-1]
bias, error = study.power_bias("analytic")
say(f"""Chance correlation should remove {free} of {modes:,} modes, or {free / modes:.2%}. SS-ILC's
net bias is {bias:+.2%} ± {error:.2%}. At one ℓ, the test of Figure 6 resolves no better than
{(study.bias("analytic")[1][2:] / study.theory_cl[2:]).min():.1%}.""")

# %% [markdown]
# ## Is there a best mutation rate?

# %%
show(performance.gap_by_rate(study, published.BEST_P_MUT))
typical = np.median(study.gaps, axis=0)
say(f"""At the most reliable rate, {study.p_mut[typical.argmin()]:.2%}, the median run ends
{typical.min():.1%} above the minimum. The best of all {len(study.p_mut)} rates ends
{np.median(study.gaps.min(axis=1)):.1%} above it. The difference between the two is luck: a sweep is
also {len(study.p_mut)} independent tries.""")

# %% [markdown]
# The paper gives one best rate, for one sky. That number means little without its spread, which the
# lower panel shows.

# %%
best_rates = study.p_mut[study.costs.argmin(axis=1)]
low, middle, high = np.percentile(best_rates, [16, 50, 84])
say(f"""Over the {study.skies} skies the best rate has a median of {middle:.2%}, and two thirds of
them lie from {low:.2%} to {high:.2%}. In {np.sum(best_rates <= published.BEST_P_MUT)} skies it is at
or below the paper's {published.BEST_P_MUT:.0%}.""")

# %% [markdown]
# ## Things to try
#
# - Use `study.costs[:, ::8]` to see what a sweep of an eighth of the rates would have found.
# - Raise `skies`. The finished ones are kept. How many does the paired test need to see the ILC bias
#   at 3σ?
# - Change `foregrounds`. Which of Figures 5 to 8 depend on the model of the Galaxy?
