# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own maps
#
# gailc takes HEALPix maps at any Nside, as FITS files or as arrays. So that this notebook runs
# anywhere, it first makes up some **simulated** ones and saves them as an archive might. Put your own
# files in their place.

# %% tags=["parameters"]
skies = 100  # simulated twins, for the error bars
seed = 0

# %%
import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import healpy as hp

import gailc
from gailc.paper.figures import maps
from gailc.paper.notebook import say, start

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# There are six bands, and like real ones they are not perfectly calibrated. A seventh map shows the
# Galaxy's synchrotron light at 408 MHz, in units of its own.

# %%
freqs, depths = [30, 70, 100, 143, 217, 353], [150, 210, 77, 33, 47, 154]
simulator = gailc.Simulator(
    freqs_ghz=freqs, depth_uk_arcmin=depths, gain_scatter=0.005, nside=32, beam_deg=2
)
made_up = simulator.sky(seed=seed).maps
radio = gailc.galaxy.galaxy().at(0.408) / 1e6

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
for freq, map_uk in zip(freqs, made_up, strict=True):
    hp.write_map(folder / f"{freq}.fits", map_uk / 1e6, column_units="K_CMB", dtype=float)
hp.write_map(folder / "radio.fits", radio, dtype=float)

# %% [markdown]
# ## From files
#
# A *sky file* lists the bands, with paths relative to itself. Each needs its frequency and its beam.
# The unit, ordering and frame come from the header, unless you state them.
#
# A **template** is a map that holds no CMB, such as a survey of CO, dust or radio emission. It needs
# no frequency and no unit. Its weight is left out of the sum that must be one.

# %%
sky_file = folder / "my_sky.yaml"
written = sky_file.write_text("""
label: six simulated bands and a template
bands:
  - {file: 30.fits, freq_ghz: 30, fwhm_deg: 2, depth_uk_arcmin: 150}
  - {file: 70.fits, freq_ghz: 70, fwhm_deg: 2, depth_uk_arcmin: 210}
  - {file: 100.fits, freq_ghz: 100, fwhm_deg: 2, depth_uk_arcmin: 77}
  - {file: 143.fits, freq_ghz: 143, fwhm_deg: 2, depth_uk_arcmin: 33}
  - {file: 217.fits, freq_ghz: 217, fwhm_deg: 2, depth_uk_arcmin: 47}
  - {file: 353.fits, freq_ghz: 353, fwhm_deg: 2, depth_uk_arcmin: 154}
  - {file: radio.fits, name: 408 MHz, template: true, fwhm_deg: 0}
""")

# %%
mine = gailc.load_sky(sky_file)
result = gailc.clean(mine, cost="shrunk_variance", regions=gailc.latitude_zones(20))
result

# %% [markdown]
# ## Is the CMB still there?
#
# Weights that sum to one keep the CMB only if every band is calibrated. Otherwise a fit can use the
# errors to cancel the CMB itself, and a low variance is then bad news. `cmb_response` measures the
# share that the map keeps. Where it would fall, `gailc.clean` holds the weights back, and `restraint`
# says how hard; 0 means not at all.

# %%
say(f"""The map keeps {result.cmb_response:.1%} of the CMB, with a restraint of {result.restraint:.2g}.
Its σ² is {result.reduced_variance:,.0f}, where a pure CMB would give about {result.modes.size:,}.""")

# %% [markdown]
# ## Error bars
#
# `gailc.uncertainty` cleans simulated twins of your sky by the same recipe. Their CMB, noise
# and foregrounds all differ. It gives each pixel's rms error, and a debiased spectrum with its
# errors.

# %%
errors = gailc.uncertainty(result, skies=skies, seed=seed)
show(maps.with_errors(result, errors))

# %%
[path.name for path in gailc.save(result, folder / "out", errors=errors)]

# %% [markdown]
# The command `gailc clean my_sky.yaml -o out` writes such files too, and
# `make figures SKY=my_sky.yaml` draws all of the paper's figures for your sky.
#
# ## From arrays
#
# By default arrays are in RING order, Galactic coordinates and µK_CMB. `result.apply` puts other maps
# of the same bands, such as noise or a half mission, through the same weights.

# %%
from_arrays = gailc.Sky.from_maps(
    [*made_up, radio], [*freqs, None], fwhm_deg=6 * [2] + [0], template=6 * [False] + [True]
)
difference = result.apply(from_arrays) - result.map
say(f"Files and arrays give the same clean map, to {abs(difference).max():.0e} µK.")
scratch.cleanup()

# %% [markdown]
# ## Part of the sky
#
# Outside a survey's footprint, maps may be UNSEEN, NaN, masked or constant. Here the same bands are cut to
# what a telescope in Chile could see. The clean map holds from one beam, or 5°, inside the edge.

# %%
towards = hp.pix2vec(32, range(len(made_up[0])))
is_north = hp.Rotator(coord="GC")(towards)[2] > 0.2
cut = made_up.copy()
cut[:, is_north] = hp.UNSEEN
logging.getLogger("gailc").setLevel("ERROR")  # loading would warn of the footprint's size
southern = gailc.Sky.from_maps(cut, freqs, fwhm_deg=2, depth_uk_arcmin=depths)
logging.getLogger("gailc").setLevel("WARNING")
part = gailc.clean(southern, cost="shrunk_variance", regions=gailc.latitude_zones(20))
say(f"The footprint is {southern.footprint.mean():.0%} of the sky.")
figure = maps.with_errors(part, gailc.uncertainty(part, skies=max(2, skies // 4), seed=seed))
show(replace(figure, name="own_maps_partial", sky="six simulated bands, in the south"))

# %% [markdown]
# `docs/own-maps.md` lists every key of a sky file, and `docs/partial-skies.md` says what a cut costs.
#
# ## Things to try
#
# - The more bands, the easier it is to cancel the CMB. Clean `gailc.Simulator(gain_scatter=0.01).sky()`,
#   which has twelve, with and without `restraint=0`. How much of the CMB does each map keep?
# - Take the template out of the sky file. Where does the error map grow?
# - Pass `mask=gailc.latitude_zones(20)` to `gailc.uncertainty`, for the spectrum off the plane.
