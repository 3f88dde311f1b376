"""Logarithms and exponentials that compile to vector instructions, which calls to the C library prevent."""

import math

import numpy as np

from ennui.compiled import inner

LN_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inner
def log(x: float) -> float:
    """Of a positive, normal number, to within 1e-9."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = 2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))
    return float(np.int32(exponent) * LN_2 + z * series)


@inner
def exp(x: float) -> float:
    """To within one part in 100,000, for an argument that is first held to ±300."""
    x = min(max(x, -300.0), 300.0)
    exponent = np.floor(x / LN_2 + 0.5)
    z = x - exponent * LN_2
    series = 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120)))))
    return float(series * np.int64((np.int64(np.int32(exponent)) + 1023) << 52).view(np.float64))
