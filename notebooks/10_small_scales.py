# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Small scales
#
# The paper works at 9°, where one set of weights serves. At 1° it does not. Nearly all the modes are
# then on small scales, where noise matters most, so they set the weights, and the large scales keep
# their foregrounds. Above $\ell = 32$, `gailc.clean` therefore lets the weights vary with scale and
# position. This is SS-ILC on *needlets*: maps that each hold a range of $\ell$.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper or a sky file; saved outputs use lite
fine_nside = 128  # the beam is 1° at 128, and scales with it

# %%
import numpy as np

import gailc
from gailc import harmonics
from gailc.paper.figures import needlets
from gailc.paper.notebook import say, start
from gailc.paper.outputs import markdown_text

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %%
resolution = {"nside": fine_nside, "beam_deg": 128 / fine_nside, "lmax": 2 * fine_nside}
try:
    data = gailc.load_sky(sky, **resolution)
except gailc.InputError as error:
    say(f"This sky cannot go so fine, so the mock stands in for it. {markdown_text(str(error))}")
    data = gailc.load_sky("mock", **resolution)

recipe = gailc.Recipe(solver="analytic")  # the defaults, whatever a sky file asks for
local = gailc.clean(data, recipe=recipe)
single = gailc.clean(data, recipe=recipe, needlets=False)

# %% [markdown]
# ## The scales
#
# As in Eq. 17, each band's $a_{\ell m}$ is first divided by $\sqrt{C_\ell}$. Smooth windows then
# split it into scales. Each scale is cleaned by itself, passed through its window again, and added
# back.

# %%
show(needlets.windows(local.domain.windows))

# %% [markdown]
# ## The clean map

# %%
show(needlets.clean_map(local))

# %% [markdown]
# We compare with the input CMB if the sky is simulated, and otherwise with another team's map. That
# map has errors of its own, most of all in the plane.

# %%
references = {"the input CMB": data.cmb} if data.cmb is not None else data.comparisons
reference, truth = next(iter(references.items()), ("the needlet map", local.map))
residuals = {"one set": single.map - truth, "needlets": local.map - truth}
show(needlets.differences(residuals, data, reference))

# %%
to_9_degrees = np.sqrt(9**2 - data.resolution.beam_deg**2)
wide = {key: harmonics.smooth(value, to_9_degrees).std() for key, value in residuals.items()}
say(f"""One set of weights lies {residuals["one set"].std():.1f} µK rms from
{markdown_text(reference)}, and the needlet map {residuals["needlets"].std():.1f} µK. Smoothed to the
paper's 9°, the figures are {wide["one set"]:.1f} and {wide["needlets"]:.1f} µK.""")

# %% [markdown]
# ## The weights
#
# Each scale starts from SS-ILC's weights for the whole sky, and refits them in ever smaller patches.
# A patch also fits the CMB by chance, one mode for each free weight, so it may move the weights only
# as far as its gain exceeds chance. Where a map below is flat, no patch had a reason to move them.
# Spots far from the plane mark compact sources, or patches where chance passed the test.

# %%
sizes = sum(np.abs(weights).mean(axis=1) for weights in local.weights) * data.cmb_sed
show(needlets.weight_maps(local, sorted(np.argsort(sizes)[-3:])))

# %%
biases = ", ".join(f"{-cell.expected_bias:.2%}" for cell in local.cells)
say(
    f"From the largest scale to the smallest, chance is expected to take {biases} of the CMB's power."
)

# %% [markdown]
# ## Things to try
#
# - Pass `needlets=gailc.Needlets(patch_modes=1e9)` to `gailc.clean`. The weights then vary with scale
#   alone. How much of the gain is left?
# - Add a narrow first window, with `gailc.Needlets(peaks=(0, 16, 48, 128))`. It has few modes: what
#   happens to its expected bias, and to the error at 9°?
# - Pass `mask=gailc.latitude_zones(10)`, and look at the weight maps again.
