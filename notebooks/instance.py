# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One run of the paper's GA
#
# One sky, one seed and one mutation rate: what the paper calls an *instance*. It is made to be swept:
#
#     papermill notebooks/instance.ipynb out.ipynb -p p_mut 0.01
#     make sweep P_MUT="0 0.005 0.01" SEED="0 1 2"

# %% tags=["parameters"]
p_mut = 0.01  # probability that a gene flips: 0.01 is 1%
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
seed = 0
popsize = 400
generations = 400

# %%
import gailc
from gailc.paper.figures import sweeps
from gailc.paper.notebook import say, start
from gailc.paper.parameters import Instance

show = start(globals(), Instance)

# %% [markdown]
# The GA minimises the reduced variance $\sigma^2 = \mathbf w^{\sf T} A\,\mathbf w$ of the combined
# map. The analytic solver gives the exact minimum, so the *gap* between the two measures the search.

# %%
data = gailc.load_sky(sky)
settings = {"p_mut": p_mut, "seed": seed, "popsize": popsize, "generations": generations}
exact = {"cost": "reduced_variance", "needlets": False}  # the paper's SS-ILC
one_set = not {"regions", "bins"} & data.choices.keys()  # a sky file may ask for more

result = gailc.clean(data, solver="paper_ga", trace=one_set, **settings, **exact)
least = gailc.clean(data, solver="analytic", **exact).cost
if result.restraint:
    say("A calibration error was cancelling the CMB, so both costs hold a penalty on the weights.")
if one_set:
    show(sweeps.one_run(result, least))

# %% [markdown]
# `make sweep` gathers the `row` of each notebook into its tables and its plot.

# %%
gap = result.cost / least - 1
row = settings | {"cost": result.cost, "analytic_cost": least, "gap": gap}
row["evaluations"] = result.evaluations
for number, weight in enumerate(result.weights.ravel().tolist(), 1):
    row[f"w{number}"] = weight
text = f"σ² = {result.cost:.2f} after {result.evaluations:,} evaluations: a gap of {gap:.2%}."
say(text, row=list(row.items()), sky=data.label)

# %% [markdown]
# ## Things to try
#
# - Change `seed` alone. One run says little about a rate: another can end much higher or lower.
# - Set `p_mut = 0`, and see how early the median individual meets the best.
# - Halve `popsize` and double `generations`. Which buys more?
