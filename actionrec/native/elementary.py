"""float32 functions made of arithmetic alone. A call to the C library stops a loop vectorising."""

import numpy as np

from actionrec.arrays import Float32
from actionrec.native.jit import helper

_F = np.float32
_LN2 = _F(np.log(2))
_BIAS, _MANTISSA_BITS = 127, 23  # a float32's bits are its exponent plus the bias, and then these
# Taylor coefficients, highest power first: of eˣ, and of 2 atanh(z) / z in powers of z²
_EXP = tuple(_F(1 / c) for c in (720, 120, 24, 6, 2, 1, 1))
_ATANH = tuple(_F(2 / c) for c in (9, 7, 5, 3, 1))
# Abramowitz and Stegun 9.8.1 and 9.8.2
_I0_SMALL = tuple(map(_F, (0.0045813, 0.0360768, 0.2659732, 1.2067492, 3.0899424, 3.5156229, 1)))
_I0_LARGE = tuple(
    map(_F, (0.00392377, -0.01647633, 0.02635537, -0.02057706, 0.00916281,
             -0.00157565, 0.00225319, 0.01328592, 0.39894228))
)  # fmt: skip
_I0_SWITCH = _F(3.75)


@helper
def _polynomial(coefficients: tuple[np.float32, ...], x: Float32) -> Float32:
    """Evaluate by Horner's rule. The coefficient of the highest power comes first."""
    value = _F(0)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@helper
def exp(x: Float32) -> Float32:
    """Give eˣ for x up to 80, as 2ⁿ times the series of what is left.

    Under -40 it gives e⁻⁴⁰, which keeps products clear of slow denormal numbers.
    """
    x = max(x, _F(-40))
    power = np.rint(x / _LN2)
    scale = np.int32((np.int32(power) + _BIAS) << _MANTISSA_BITS).view(np.float32)
    return _polynomial(_EXP, x - power * _LN2) * scale


@helper
def log(x: Float32) -> Float32:
    """Give ln x for finite positive x, as n ln 2 + ln m, with x = 2ⁿ m and m from 1/√2 to √2."""
    power = np.int32(_F(x * _F(2**0.5)).view(np.int32) >> _MANTISSA_BITS)  # n plus the bias
    mantissa = x * np.int32((2 * _BIAS - power) << _MANTISSA_BITS).view(np.float32)
    z = (mantissa - _F(1)) / (mantissa + _F(1))
    return _F(np.int32(power - _BIAS)) * _LN2 + z * _polynomial(_ATANH, z * z)


@helper
def i0_times_exp(x: Float32, exponent: Float32) -> Float32:
    """Give I₀(x) exp(exponent - x) for x ≥ 0, which stays finite however large x is."""
    small, floored = x < _I0_SWITCH, max(x, _I0_SWITCH)
    near = _polynomial(_I0_SMALL, (min(x, _I0_SWITCH) / _I0_SWITCH) ** 2)
    far = _polynomial(_I0_LARGE, _I0_SWITCH / floored) / np.sqrt(floored)
    return (near if small else far) * exp(exponent - x if small else exponent)
