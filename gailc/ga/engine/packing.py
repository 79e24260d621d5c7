"""Where a chromosome's genes lie in its 64-bit words. A population is (words, individuals).

The order of the genes is ours to choose, since uniform crossover and mutation treat all alike. The
first words hold each segment's head, its ten leading genes, so that `screen` can judge a child by
those words alone. The rest hold the tails. No head or tail straddles two words.
"""

import numpy as np

from ...algorithm import GRAY, SIGN_MAGNITUDE, Encoding, segments
from .jit import compiled, inlined

HEAD = 10  # genes
HEADS_PER_WORD = 6  # three in each half


@compiled
def _place(v: int, variables: int, tail: int) -> tuple[int, np.uint64, int, np.uint64]:
    """The word and shift of a segment's head, and those of its `tail` other genes."""
    head_word, slot = divmod(v, HEADS_PER_WORD)
    head_shift = np.uint64(slot // 3 * 32 + slot % 3 * HEAD)
    if tail == 0:
        return head_word, head_shift, head_word, head_shift
    first, per_word = (variables - 1) // HEADS_PER_WORD + 1, 64 // tail
    return head_word, head_shift, first + v // per_word, np.uint64(v % per_word * tail)


@compiled
def pack_segments(segments: np.ndarray, bits: int) -> np.ndarray:
    """Chromosomes, (words, individuals), from segments of `bits` genes, (variables, individuals)."""
    variables, count = segments.shape
    tail = max(bits - HEAD, 0)
    tail_mask = np.uint64((1 << tail) - 1)
    genes = np.zeros((_place(variables - 1, variables, tail)[2] + 1, count), np.uint64)
    for v in range(variables):
        head_word, head_shift, tail_word, tail_shift = _place(v, variables, tail)
        for i in range(count):
            genes[head_word, i] |= segments[v, i] >> np.uint64(tail) << head_shift
            genes[tail_word, i] |= (segments[v, i] & tail_mask) << tail_shift
    return genes


@compiled
def decode_into(x: np.ndarray, encoding: Encoding, genes: np.ndarray, start: int) -> None:
    """Fill the columns of `x` with the phenotypes of the individuals from `start` on."""
    variables, bits, code = len(encoding.origin), encoding.bits, encoding.code
    tail, sign = max(bits - HEAD, 0), 1 << (bits - 1)
    head_mask, tail_mask = np.uint64((1 << (bits - tail)) - 1), np.uint64((1 << tail) - 1)
    count = min(x.shape[1], genes.shape[1] - start)
    for v in range(variables):
        origin, step = encoding.origin[v], encoding.step[v]
        head_word, head_shift, tail_word, tail_shift = _place(v, variables, tail)
        for i in range(count):
            at = np.uint64(start + i)
            head = genes[head_word, at] >> head_shift & head_mask
            k = np.int64(head << np.uint64(tail) | genes[tail_word, at] >> tail_shift & tail_mask)
            if code == GRAY:
                for distance in range(5):
                    k ^= np.int64(np.uint64(k) >> np.uint64(1 << distance))
            elif code == SIGN_MAGNITUDE and k >= sign:
                k = sign - k
            x[v, i] = origin + step * _as_float(k)


@inlined
def _as_float(k: np.int64) -> float:
    """float(k) for |k| < 2⁵¹, which AVX2 cannot do in one step. At 1.5 · 2⁵² a float's last bit is 1."""
    return np.int64(0x4338000000000000 + k).view(np.float64) - 1.5 * 2.0**52


def pack(encoding: Encoding, k: np.ndarray) -> np.ndarray:
    """Chromosomes from the integers k, (individuals, variables)."""
    return pack_segments(np.ascontiguousarray(segments(encoding, k).T, np.uint64), encoding.bits)


def unpack(encoding: Encoding, genes: np.ndarray) -> np.ndarray:
    """The phenotypes of a population, (individuals, variables)."""
    x = np.empty((len(encoding.origin), genes.shape[1]))
    decode_into(x, encoding, genes, 0)
    return x.T
