"""Random bits: NumPy's SFC64 generator, run in many lanes at once so that it vectorises."""

import numpy as np

from .jit import aligned_words, compiled, inlined

LANES = 32
STEPS = 4  # that a lane takes while its state is in registers


def new_stream(rng: np.random.Generator) -> np.ndarray:
    """The state: words a, b and c of every lane, then the counter that the lanes share."""
    stream = aligned_words(3 * LANES + 1)
    stream[:] = rng.integers(2**64, size=len(stream), dtype=np.uint64)
    return stream


@compiled
def draw(stream: np.ndarray, count: int) -> np.ndarray:
    """`count` random 64-bit words. Advances `stream` in place."""
    rounds = (count + STEPS * LANES - 1) // (STEPS * LANES)
    words = aligned_words(rounds * STEPS * LANES)
    for turn in range(rounds):
        counter = stream[3 * LANES]
        for lane in range(LANES):
            a, b, c = stream[lane], stream[LANES + lane], stream[2 * LANES + lane]
            for step in range(STEPS):
                word = a + b + counter + np.uint64(step)
                a = b ^ (b >> np.uint64(11))
                b = c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                words[np.uint64((turn * STEPS + step) * LANES + lane)] = word
            stream[lane], stream[LANES + lane], stream[2 * LANES + lane] = a, b, c
        stream[3 * LANES] = counter + np.uint64(STEPS)
    return words[:count]


@inlined
def draw_rows(stream: np.ndarray, rows: int, count: int) -> np.ndarray:
    """`rows` rows of at least `count` random words, the same as from one `draw` for each."""
    width = (count + STEPS * LANES - 1) // (STEPS * LANES) * STEPS * LANES
    return draw(stream, rows * width).reshape(rows, width)
