"""Survivors (section 3.1.5): the fittest Popsize children, best first."""

import numpy as np

from .jit import compiled

SHORT = 12  # insertion sort takes over at this length


@compiled
def survivors(genes: np.ndarray, costs: np.ndarray, popsize: int) -> tuple[np.ndarray, np.ndarray]:
    """The chromosomes and costs of the `popsize` cheapest individuals. Reorders `costs`."""
    order = _sort_head(costs, popsize)
    kept = np.empty((len(genes), popsize), np.uint64)
    for word in range(len(genes)):
        for i in range(popsize):
            kept[word, i] = genes[word, order[i]]
    return kept, costs[:popsize]


@compiled
def _sort_head(keys: np.ndarray, head: int) -> np.ndarray:
    """Quicksort that leaves everything after the first `head` keys unsorted. Returns the order.

    Nine children in ten die, and a converged population is mostly ties. NumPy's partition and
    argsort, as numba compiles them, would take longer than the rest of a generation.
    """
    order = np.empty(len(keys), np.uint32)
    for i in range(len(keys)):
        order[i] = i
    stops = np.empty(head + 2, np.int64)  # the ends of the runs that are still unsorted
    stops[0], depth, start = len(keys), 0, 0
    while start < head:
        stop = stops[depth]
        if stop - start <= SHORT:
            _insertion_sort(keys, order, start, stop)
            start, depth = stop, depth - 1
            continue
        a, b, c = keys[start], keys[(start + stop) // 2], keys[stop - 1]
        pivot = (
            min(a, b, c) if stop - start > 4 * (head - start) else max(min(a, b), min(max(a, b), c))
        )
        split = _partition(keys, order, start, stop, pivot)
        if split == start:  # the pivot is the least key: its ties are in place once they lead
            start = _partition(keys, order, start, stop, np.nextafter(pivot, np.inf))
            if pivot == np.inf:
                break
        else:
            depth += stops[depth] < head or split < head
            stops[depth] = split
    return order


@compiled
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> int:
    """Move the keys below `pivot` to the front, without branches. Returns where they end."""
    split = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, index = keys[i], order[i]
        keys[i], order[i] = keys[split], order[split]
        keys[split], order[split] = key, index
        split += np.uint64(key < pivot)
    return int(np.int64(split))


@compiled
def _insertion_sort(keys: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        key, index, at = keys[i], order[i], i
        while at > start and keys[at - 1] > key:
            keys[at], order[at] = keys[at - 1], order[at - 1]
            at -= 1
        keys[at], order[at] = key, index
