"""The GA's parts: its flow, its operators, and chromosomes gene by gene."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ... import algorithm
from ...plot import NUMBERS, styled
from ..outputs import Plot
from ..trial import trial_cost

BLUE, ORANGE, GREY = "#B3D9F0", "#F8CFA8", "0.92"
Point = tuple[float, float]


def _box(ax: Axes, x: float, y: float, text: str, colour: str) -> None:
    ax.text(x, y, text, ha="center", va="center", bbox={"boxstyle": "round,pad=0.45", "fc": colour})


def _arrow(ax: Axes, tail: Point, tip: Point, style: str = "-|>", width: float = 1) -> None:
    ax.annotate("", tip, tail, arrowprops={"arrowstyle": style, "color": "black", "lw": width})


@styled
def flowchart() -> Plot:
    """Fig. 1."""
    steps = [
        "Draw the first population within the priors",
        "Find each fitness, and sort",
        "Last generation?",
        "Select pairs of parents on the wheel",
        "Cross each pair over",
        "Mutate the children",
        "Find each child's fitness, and sort",
        "Keep the best Popsize children",
    ]
    figure = Figure(figsize=(6, 5.2))
    ax = figure.subplots()
    ax.set(xlim=(-1.05, 1.75), ylim=(0.5 - len(steps), 0.5))
    ax.set_axis_off()
    for i, step in enumerate(steps):
        _box(ax, 0, -i, step, GREY if i < 2 else ORANGE if i == 2 else BLUE)
        if i:
            _arrow(ax, (0, 0.74 - i), (0, 0.26 - i))
    _box(ax, 1.3, -2, "Return the fittest", GREY)
    _arrow(ax, (0.3, -2), (0.97, -2))
    ax.text(0.62, -1.9, "yes", ha="center")
    ax.text(0.05, -2.55, "no")
    ax.plot([-0.55, -0.95, -0.95], [1 - len(steps), 1 - len(steps), -2], color="black", linewidth=1)
    _arrow(ax, (-0.96, -2), (-0.3, -2))
    ax.text(-1.0, -4.5, "next generation", rotation=90, ha="center", va="center")
    caption = "**Figure 1.** The GA's loop. Parents die: only children enter the next generation."
    return Plot("fig01_flowchart", caption, figure)


def _chromosomes(ax: Axes, genes: np.ndarray, names: Sequence[str], colours: np.ndarray) -> None:
    for (row, column), allele in np.ndenumerate(genes):
        ax.add_patch(
            Rectangle((column, -row - 0.4), 1, 0.8, fc=colours[row, column], ec="0.4", lw=0.5)
        )
        ax.text(column + 0.5, -row - 0.04, str(int(allele)), ha="center", va="center")
    for row, name in enumerate(names):
        ax.text(-0.25, -row, name, ha="right", va="center")
    ax.set(xlim=(-1.6, genes.shape[1] + 0.1), ylim=(0.4 - len(genes), 0.6))
    ax.set_axis_off()
    NUMBERS[ax] = {
        "gene": np.arange(genes.shape[1]) + 1,
        **dict(zip(names, 1 * genes, strict=True)),
    }


def _brace(ax: Axes, start: float, stop: float, height: float, text: str) -> None:
    _arrow(ax, (stop, height), (start, height), "|-|,widthA=0.2,widthB=0.2")
    gap = {"fc": "white", "ec": "none", "pad": 1}
    ax.text((start + stop) / 2, height, text, ha="center", va="center", bbox=gap)


@styled
def operators(seed: int, p_mut: float = 0.15) -> Plot:
    """Fig. 2: `algorithm`'s operators on four individuals of two five-gene variables, for Eq. 20."""
    rng = np.random.default_rng(seed)
    code = algorithm.offset_binary([-0.3, -0.3], [0.3, 0.3], decimals=1)
    first = algorithm.encode(code, algorithm.first_integers(code, 4, rng))
    population, costs = algorithm.survivors(first, trial_cost(algorithm.decode(code, first)), 4)
    areas = algorithm.fitness_areas(costs)
    shares, spin = areas / areas.sum(), deepcopy(rng).random()  # the spin that selection will draw
    chosen = algorithm.selection(areas, 1, rng)[:, 0]
    children = algorithm.crossover(population[chosen[:1]], population[chosen[1:]], rng)
    mutated = algorithm.mutation(children, p_mut, rng)

    figure = Figure(figsize=(7, 5.2))
    (a, b), (c, d) = figure.subplots(2, 2, height_ratios=(1.35, 1))
    names = np.array([f"I-{i + 1}" for i in range(len(population))])
    tints = np.full(len(population), GREY, object)
    tints[chosen] = BLUE, ORANGE
    length = population.shape[1]

    _chromosomes(a, population, names.tolist(), np.repeat(tints[:, None], length, axis=1))
    _brace(a, 0, length, 0.8, "chromosome")
    for i in range(2):
        _brace(a, i * length / 2, (i + 1) * length / 2, -3.8, f"segment $x_{i + 1}$")
    a.set(title="(A) A population: each box is a gene", ylim=(-4.2, 1.2))

    labels = [f"{name}\n{share:.0%}" for name, share in zip(names, shares, strict=True)]
    b.pie(
        shares,
        labels=labels,
        colors=tints,
        labeldistance=0.68,
        wedgeprops={"ec": "0.4", "lw": 0.5},
        textprops={"ha": "center", "size": 9},
    )
    for angle in 2 * np.pi * (spin + np.array([0, 0.5])):
        x, y = np.cos(angle), np.sin(angle)
        _arrow(b, (1.3 * x, 1.3 * y), (x, y), width=2)
    b.set_title("(B) One spin, two pointers")
    NUMBERS[b] = {"individual": np.arange(len(names)) + 1, "share of the wheel": shares}

    parents, pair = population[chosen], names[chosen]
    family = np.vstack([parents, children])
    origin = np.where(parents[0] == parents[1], GREY, np.where(family == parents[0], BLUE, ORANGE))
    _chromosomes(c, family, [*pair, *(f"{name}′" for name in pair)], origin)
    c.set_title("(C) Uniform crossover, coloured by parent")

    flipped = np.vstack([np.zeros_like(children, bool), mutated != children])
    rows = [f"{name}{primes}" for primes in ("′", "′′") for name in pair]
    _chromosomes(d, np.vstack([children, mutated]), rows, np.where(flipped, "#F0E442", GREY))
    d.set_title("(D) Mutation: flipped genes in yellow")
    caption = (
        "**Figure 2.** One step of the GA on a toy population, from `gailc.algorithm`. "
        "In (C) grey genes are those on which the parents agree. The toy's mutation rate is "
        "far above a useful one, so that flips can be seen."
    )
    return Plot("fig02_operators", caption, figure)


@styled
def bit_patterns(genes: np.ndarray, runs: np.ndarray, names: Sequence[str]) -> Plot:
    """Segments, with each one's closing run of equal genes marked."""
    figure = Figure(figsize=(7, 3.9))
    ax = figure.subplots()
    in_run = np.arange(genes.shape[1], 0, -1) <= runs[:, None]
    _chromosomes(ax, genes, names, np.where(in_run, np.where(genes == 1, ORANGE, BLUE), GREY))
    ax.set(
        xlim=(-3, genes.shape[1] + 0.1),
        title=r"The paper's GA weights (Table 3) as $(w+1)\times10^7$ in binary",
    )
    caption = (
        "**The genes of the paper's GA weights.** Colour marks each closing run of equal genes."
    )
    return Plot("stall_bit_patterns", caption, figure)
