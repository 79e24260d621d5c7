# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Replication report
#
# Each claim of the paper gets one verdict, which follows from its rule and from nothing else.
#
# - **reproduced** or **differs**: the rule is met, or is not.
# - **reproduced after a change**: it is not met as the paper describes the work, but it is after one
#   change, which the detail names.
# - **not tested here**: this run lacks the maps that the claim is about. Our value is shown for
#   interest. A simulated sky never reproduces a claim about real data.
#
# Claims about simulations are tested on our own, whose foregrounds and noise are not the paper's.

# %% tags=["parameters"]
name = "scratch"  # outputs go to figures/<name>/
sky = "mock"  # mock, lite, paper, or a sky file; saved outputs in the repository show lite
foregrounds = "galaxy"  # of the simulations: galaxy or pysm; saved outputs use pysm
skies = 24  # simulated skies; saved outputs use 200
rates = 128  # mutation rates, from 0 in steps of rate_step
rate_step = 0.0005
popsize = 400  # of the paper's GA
generations = 400
repeats = 20  # runs of each row of Tables 1 and 2, and sweeps of the real sky
scheduler = None  # the address of a Dask scheduler, or None for this machine's cores
seed = 0

# %%
import gailc
from gailc.paper import published
from gailc.paper.claims import real_sky, simulations
from gailc.paper.figures import report
from gailc.paper.notebook import CHECKPOINTS, dask_executor, start
from gailc.paper.parameters import mutation_rates
from gailc.paper.trial import repeat_trials

show = start(globals())  # checks the parameters; `show` displays and saves a figure or a table

# %% [markdown]
# These are the calls of chapters 2, 4 and 5. If those have run, their checkpoints answer at once.
# The best run of one sweep is largely luck, so the real sky is swept with several seeds.

# %%
trial = {"seed": seed, "cache": CHECKPOINTS}
individuals = repeat_trials(published.TABLE1, repeats, pool="individuals", **trial)
pairs = repeat_trials(published.TABLE1, repeats, pool="pairs", **trial)
by_popsize = repeat_trials(published.TABLE2, repeats, **trial)

data, simulator = gailc.load_sky(sky), gailc.Simulator(foregrounds)
exact = {"cost": "reduced_variance", "needlets": False}  # the paper's SS-ILC
search = {"popsize": popsize, "generations": generations, "seed": seed, "checkpoints": CHECKPOINTS}
p_mut = mutation_rates(rates, rate_step)

with dask_executor(scheduler) as executor:
    study = gailc.monte_carlo(simulator, skies, p_mut, executor=executor, **search)
    by_seed = []
    for one in range(seed, seed + (repeats if sky in ("lite", "paper") else 1)):
        runs = gailc.sweep(data, p_mut, executor=executor, **(search | {"seed": one}), **exact)
        by_seed.append(min(runs, key=lambda run: run.cost))
best = sorted(by_seed, key=lambda run: run.cost)[len(by_seed) // 2]
analytic = gailc.clean(data, solver="analytic", **exact)

# %%
verdicts = [
    simulations.valley_claim(simulator.sky(0, seed=seed)),
    *simulations.trial_claims(individuals, pairs, by_popsize),
    *simulations.study_claims(study, best),
    *real_sky.real_sky_claims(sky, best, analytic, by_seed),
]
show(report.replication_report(verdicts, best, analytic, study))

# %% [markdown]
# A verdict on a random experiment is itself random. `docs/paper.md` lists how we read what the paper
# leaves open.
#
# ## Numbers to quote
#
# The README quotes these from `headline.csv`. Where the sky has a SMICA map, they include how far
# the paper's two maps and gailc's shrunk variance lie from it.

# %%
results = {"SS-ILC": analytic, "GA-ILC": best}
if "SMICA" in data.comparisons and data.noise_cl is not None:
    zones = gailc.latitude_zones(20)
    results["shrunk, two zones"] = gailc.clean(data, "shrunk_variance", "analytic", regions=zones)
show(report.headline(verdicts, results, study, by_seed))

# %% [markdown]
# ## Things to try
#
# - Run it with another `seed`. Which verdicts move?
# - Set `generations = 50`. Which of the paper's claims needs the long search, and which does not?
# - Disagree with a threshold? Each rule is a few lines in `gailc/paper/claims/`.
