# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # B modes
#
# Gravitational waves from inflation would leave B modes in the CMB's polarisation, with a power in
# proportion to the tensor-to-scalar ratio $r$. They lie under the B modes that lensing makes, and far
# under those of dust and synchrotron. How well would LiteBIRD measure $r$?
#
# Over the full sky, B is a scalar field like the temperature, and all that works on T works on it.
# Every sky here is simulated, with $r = 0$.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
foregrounds = "galaxy"  # of the simulations: galaxy or pysm; saved outputs use pysm
fine_nside = 128  # this notebook stops at 64
skies = 24  # twins for the errors; this notebook stops at 50
seed = 0

# %%
import numpy as np

import gailc
from gailc import harmonics
from gailc.paper.figures import needlets
from gailc.paper.forecast import LATITUDE_DEG, off_plane
from gailc.paper.notebook import say, start
from gailc.sky.theory import theory_cl

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# For a forecast of your own, give the simulator your foreground maps in place of a name: one set of
# I, Q and U for each band, such as PySM 3 makes.

# %%
nside = min(fine_nside, 64)
simulator = gailc.Simulator(foregrounds, instrument="litebird", field="B", nside=nside)
simulated = simulator.sky(0, seed=seed)
result = gailc.clean(simulated)

# %%
band = np.abs(simulated.freqs_ghz - 100).argmin()
panels = {
    f"{simulated.freqs_ghz[band]:g} GHz ÷ 30": simulated.maps[band] / 30,
    "input CMB": simulated.cmb,
    "clean map": result.map,
    "clean map − input CMB": result.map - simulated.cmb,
}
show(needlets.b_mode_maps(panels, simulated))

# %% [markdown]
# ## What is left
#
# Once the weights are fixed, cleaning is linear. So we can pass the foregrounds and the noise through
# it apart. `off_plane` keeps $|b| > 25°$, as an analysis would. Needlet weights
# minimise the sum of the two, so on small scales they accept more foregrounds for much less noise
# than one set of weights does.

# %%
single = gailc.clean(simulated, solver="analytic", needlets=False)
parts = {
    "foregrounds": result.combine(simulated.foreground_modes),
    "noise": result.combine(simulated.noise_modes),
    "foregrounds, one set": single.combine(simulated.foreground_modes),
    "noise, one set": single.combine(simulated.noise_modes),
}
left = {key: harmonics.spectrum(off_plane(simulated, modes)) for key, modes in parts.items()}

lmax = simulated.resolution.lmax
lensing = theory_cl(lmax, "B")
tensors = theory_cl(lmax, "B", r=0.001) - lensing
show(needlets.b_mode_residuals({"lensing": lensing, "r = 0.001": tensors}, left, simulated.label))

# %% [markdown]
# ## What is lost, and given back
#
# The weights depend on the sky, and in a small patch they fit some of the CMB away. gailc measures how
# much, by adding a faint known CMB and fitting again, and divides the map by the share that was kept.

# %%
say(f"""The weighted sum keeps {result.transfer[2]:.0%} of the CMB's amplitude at ℓ = 2,
{result.transfer[10]:.0%} at ℓ = 10 and {result.transfer[60]:.0%} at ℓ = 60.""")

# %% [markdown]
# ## The spectrum, and $r$
#
# An observer has no input CMB to compare with. `gailc.uncertainty` takes out the noise, which it draws
# through this sky's own weights, and the foregrounds that simulated twins leave. Their power is known
# only roughly, and it looks much like that of tensors. So it widens the errors, and the fit of $r$
# marginalises over it.

# %%
mask = gailc.latitude_zones(LATITUDE_DEG)
errors = gailc.uncertainty(result, min(skies, 50), mask, seed=seed)
show(needlets.b_mode_spectrum(errors, simulated))

# %%
r, sigma = errors.fit_r()
say(f"""**r = {r:.4f} ± {sigma:.4f}** at |b| > {LATITUDE_DEG:g}°, where the truth is 0. LiteBIRD's
goal for that error is 0.001.""")

# %% [markdown]
# ## Things to try
#
# - Give the simulator `r=0.01`. Does the fit find it?
# - Pass `deproject=["dust", "dust_beta", "synchrotron"]` to `gailc.clean`, and watch foregrounds being
#   traded for noise.
# - Give the simulator `field="E"` and look at the first figure. Why is E so much easier?
