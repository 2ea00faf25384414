"""Products of matrices to about 30 digits.

The factors are cut into slices so short that BLAS multiplies and adds them without rounding
(Ozaki, Ogita, Oishi and Rump, 2012). That needs only float64, so it works alike on every platform.
"""

import math
from typing import NamedTuple

import numpy as np

from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

_FRACTION_BITS = 52  # of a double
_HALF_BITS = 26  # two numbers so short multiply exactly
_LENGTH_MARGIN = 1.001  # a length is rounded itself


class Twofold(NamedTuple):
    high: Floats  # the value, rounded
    low: Floats  # what rounding left out


def exact_products(rows: Floats, lengths: Floats, count: int) -> Floats:
    """Four matrices that make up M'M for scaled columns. Those of row blocks add exactly, apart from the last.

    `rows` holds one column of M in each row, `lengths` their lengths over all `count` observations.
    With M = H + L + T (high, middle and rest), they are H'H, H'L, L'L and (M − T/2)'T.
    """
    scaled = rows * _scales(lengths)[:, None]
    high, middle, rest = _slices(scaled, max(count, len(rows)))
    scaled -= rest / 2
    return np.stack([np.dot(a, b.T) for a, b in ((high, high), (high, middle), (middle, middle), (scaled, rest))])


def defect(factor: Floats, lengths: Floats, products: Floats, count: int) -> Floats:
    """M'M − R'R, from the sum of the `exact_products` of M's blocks: what rounding left out of the factor R."""
    high, mixed, middle, rest = products - exact_products(factor.T, lengths, count)
    scales = _scales(lengths)
    result: Floats = ((high + (mixed + mixed.T)) + middle + (rest + rest.T)) / scales / scales[:, None]
    return result


def combinations(weights: Floats, values: Twofold, sizes: Floats) -> Twofold:
    """W'V. The rows of V may be in any units, which their `sizes` give."""
    units = _scales(sizes)[:, None]
    left, right = weights / units, values.high * units
    left_scales, right_scales = _scales(norms(left)), _scales(norms(right))
    left, right = (left * left_scales).T, right * right_scales
    (*lefts, left_rest), (*rights, right_rest) = _slices(left, len(units)), _slices(right, len(units))
    small = left_rest @ (right - right_rest) + left @ (right_rest + values.low * units * right_scales)
    return _total([a @ b for a in lefts for b in rights], small, np.outer(left_scales, right_scales))


def exact_matvec(matrix: Floats, vector: Floats) -> Floats:
    """The product, rounded only once: 26-bit halves multiply exactly, and `fsum` adds exactly."""
    terms = np.hstack([a * b for a in _halves(matrix) for b in _halves(vector)])
    return np.array([math.fsum(row.tolist()) for row in terms])


def _total(terms: list[Floats], small: Floats, scales: Floats) -> Twofold:
    """The sum of `terms` and of something `small`, with its scales taken off."""
    high, low = terms[0], small
    for term in terms[1:]:
        high, error = _two_sum(high, term)
        low = low + error
    high, low = _two_sum(high, low)
    return Twofold(high / scales, low / scales)


def _two_sum(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly its error (Knuth, 1969)."""
    total = first + second
    taken = total - first
    return total, (first - (total - taken)) + (second - taken)


def _slices(scaled: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Of vectors shorter than 1. Any `count` products of the first two slices add up without rounding."""
    high = _round_to(scaled, _HALF_BITS)
    rest = scaled - high
    middle = _round_to(rest, _FRACTION_BITS - math.ceil(math.log2(count) / 2))
    rest -= middle
    return high, middle, rest


def _scales(lengths: Floats) -> Floats:
    """Powers of two that bring each length below 1, which bounds every partial sum of products."""
    return np.ldexp(1.0, -np.frexp(lengths * _LENGTH_MARGIN)[1])


def _round_to(values: Floats, bits: int) -> Floats:
    """To multiples of 2^−bits. Adding a number whose last bit is worth that much does the rounding."""
    shift = 1.5 * 2.0 ** (_FRACTION_BITS - bits)
    rounded = values + shift
    rounded -= shift
    return rounded


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's split into two short numbers that add up exactly (Dekker, 1971)."""
    spread = values * (2.0 ** (_HALF_BITS + 1) + 1)
    high = spread - (spread - values)
    return high, values - high
