"""Genotype and phenotype (section 3.1.1), and the first population (section 3.1.2).

A chromosome is the concatenation of one segment of `bits` genes per variable, packed into 64-bit
words. A population is an array of shape (words, individuals).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .jit import compiled

BINARY, SIGN_MAGNITUDE, GRAY = range(3)
MAX_BITS = 31


class Encoding(NamedTuple):
    """A variable is `origin + step * k`, where its segment spells the integer k in `code`.

    The priors are 0 <= k <= `top` (|k| <= `top` with a sign gene). They bind the first population
    only: later ones may use every pattern of `bits` genes.
    """

    origin: np.ndarray
    step: np.ndarray
    top: int
    bits: int
    code: int


def offset_binary(low: ArrayLike, high: ArrayLike, *, decimals: int = 7) -> Encoding:
    """Cut each prior into 2 * 10**decimals steps: on [-1, 1], k = (x + 1) * 10**decimals."""
    low, high = np.array(low, float), np.array(high, float)
    if not np.all(np.isfinite(high - low) & (low < high)):
        raise InputError("Each prior needs finite bounds with low < high.")
    top = 2 * 10**decimals
    return _checked(Encoding(low, (high - low) / top, top, top.bit_length(), BINARY))


def sign_magnitude(variables: int, bound: float, *, decimals: int = 7) -> Encoding:
    """A sign gene, then |x| * 10**decimals in binary. The prior is [-bound, bound]."""
    top = round(bound * 10**decimals)
    step = np.full(variables, 10.0**-decimals)
    return _checked(Encoding(np.zeros(variables), step, top, top.bit_length() + 1, SIGN_MAGNITUDE))


def _checked(encoding: Encoding) -> Encoding:
    if encoding.bits > MAX_BITS:
        raise InputError(f"A variable has at most {MAX_BITS} genes. Ask for fewer decimals.")
    return encoding


def pack(encoding: Encoding, integers: np.ndarray) -> np.ndarray:
    """Chromosomes from the integers k, shape (individuals, variables)."""
    if encoding.code == GRAY:
        integers = integers ^ (integers >> 1)
    elif encoding.code == SIGN_MAGNITUDE:
        integers = np.abs(integers) | ((integers < 0) << (encoding.bits - 1))
    segments = np.ascontiguousarray(integers.T, np.uint64)
    return _concatenate(segments, encoding.bits)


@compiled
def _concatenate(segments: np.ndarray, bits: int) -> np.ndarray:
    variables, count = segments.shape
    genes = np.zeros(((variables * bits + 63) // 64, count), np.uint64)
    for v in range(variables):
        word, shift = divmod(v * bits, 64)
        for i in range(count):
            genes[word, i] |= segments[v, i] << np.uint64(shift)
            if shift + bits > 64:
                genes[word + 1, i] |= segments[v, i] >> np.uint64(64 - shift)
    return genes


def first_population(encoding: Encoding, popsize: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform within the priors, which is where coin tosses with rejection end up."""
    least = -encoding.top if encoding.code == SIGN_MAGNITUDE else 0
    shape = (popsize, len(encoding.origin))
    return pack(encoding, rng.integers(least, encoding.top, shape, endpoint=True))


@compiled
def decode_into(x: np.ndarray, encoding: Encoding, genes: np.ndarray, start: int) -> None:
    """Fill the columns of `x` with the phenotypes of the individuals from `start` on."""
    bits, code = encoding.bits, encoding.code
    mask, sign = np.int32((1 << bits) - 1), np.int32(1 << (bits - 1))
    count = min(x.shape[1], genes.shape[1] - start)
    for v in range(len(encoding.origin)):
        origin, step = encoding.origin[v], encoding.step[v]
        low, high = v * bits // 64, (v * bits + bits - 1) // 64
        shift = np.uint64(v * bits % 64)
        rest = (np.uint64(64) - shift) & np.uint64(63)
        for i in range(count):
            at = np.uint64(start + i)
            k = np.int32((genes[low, at] >> shift) | (genes[high, at] << rest)) & mask
            if code == GRAY:
                for distance in range(5):
                    k ^= k >> (1 << distance)
            elif code == SIGN_MAGNITUDE and k >= sign:
                k = sign - k
            x[v, i] = origin + step * np.int32(k)


def decode(encoding: Encoding, genes: np.ndarray) -> np.ndarray:
    """The phenotypes of a population, shape (individuals, variables)."""
    x = np.empty((len(encoding.origin), genes.shape[1]))
    decode_into(x, encoding, genes, 0)
    return x.T


def alleles(encoding: Encoding, genes: np.ndarray) -> np.ndarray:
    """Zeros and ones, shape (individuals, variables, bits), with the leading gene first."""
    position = np.arange(len(encoding.origin) * encoding.bits, dtype=np.uint64)
    flat = (genes[position // 64].T >> position % 64) & 1
    return flat.reshape(genes.shape[1], -1, encoding.bits)[..., ::-1].astype(int)
