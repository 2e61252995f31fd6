"""The formats of numbers. An integer is held as its unsigned bits, a float as Python's equal."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from xdsl.dialects.builtin import IndexType, IntegerType, bf16, f16, f32, f64
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.interpreter.values import Limitation
from xdsl_escape.support.attributes import Rounding, is_unsigned_type


class IntegerFormat:
    __slots__ = ("is_unsigned", "mask", "sign", "width")

    def __init__(self, width: int, *, is_unsigned: bool = False):
        self.width = width
        self.is_unsigned = is_unsigned
        self.mask = (1 << width) - 1
        self.sign = (1 << width) >> 1

    def signed(self, bits: int) -> int:
        return (bits ^ self.sign) - self.sign

    def from_python(self, value: float) -> int:
        return int(value) & self.mask

    def to_python(self, bits: int) -> int:
        return int(bits) if self.is_unsigned else self.signed(bits)

    def from_bits(self, bits: int) -> int:
        return bits

    def to_bits(self, bits: int) -> int:
        return bits

    def show(self, bits: int) -> str:
        return str(self.to_python(bits))


INDEX = IntegerFormat(64)


def round_half_away(value: float) -> int:
    """Returns the nearest whole magnitude, and the larger one of two that are as near."""
    fraction, whole = math.modf(abs(value))
    return int(whole) + (fraction >= 0.5)


_MAGNITUDE_ROUNDINGS: dict[Rounding, tuple[Callable[[float], int], ...]] = {
    Rounding.TO_NEAREST_EVEN: (round, round),
    Rounding.DOWNWARD: (math.floor, math.ceil),
    Rounding.UPWARD: (math.ceil, math.floor),
    Rounding.TOWARD_ZERO: (math.floor, math.floor),
    Rounding.TO_NEAREST_AWAY: (round_half_away, round_half_away),
}
"""The rounding, in each mode, of a positive number's magnitude and of a negative one's."""


def _double_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


@dataclass(frozen=True, slots=True)
class FloatFormat:
    """An IEEE 754 binary format that is no wider than Python's."""

    width: int
    fraction_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.width - self.fraction_bits - 2)) - 1

    def round(self, value: float, rounding: Rounding = Rounding.TO_NEAREST_EVEN) -> float:
        """Returns the value of this format that the rounding mode chooses."""
        if self.width == 64 or not math.isfinite(value):
            return value
        bias, to_whole = self.bias, _MAGNITUDE_ROUNDINGS[rounding][value < 0]
        exponent = min(math.frexp(value)[1] - 1, bias)
        unit = 2.0 ** (max(exponent, 1 - bias) - self.fraction_bits)
        rounded, limit = to_whole(abs(value) / unit) * unit, 2.0 ** (bias + 1)
        if rounded >= limit:
            rounded = limit - unit if to_whole is math.floor else math.inf
        return math.copysign(rounded, value)

    def round_exact(self, value: int | Fraction) -> float:
        """Rounds to the nearest value of this format a number that a Python float may not hold."""
        try:
            double = float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
        # Rounding twice is only right if the first step rounds to odd.
        if self.width < 64 and double != value and not _double_bits(double) & 1:
            double = math.nextafter(double, math.inf if value > double else -math.inf)
        return self.round(double)

    def from_python(self, value: float) -> float:
        return self.round(float(value))

    def to_python(self, value: float) -> float:
        return value

    def from_bits(self, bits: int) -> float:
        negative, magnitude = divmod(bits, 1 << (self.width - 1))
        exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
        if exponent > 2 * self.bias:
            # An infinity or a NaN, whose payload must survive the way back to bits.
            double = negative << 63 | 0x7FF << 52 | fraction << (52 - self.fraction_bits)
            return struct.unpack("<d", double.to_bytes(8, "little"))[0]
        significand = fraction | (exponent > 0) << self.fraction_bits
        value = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return -value if negative else value

    def to_bits(self, value: float) -> int:
        negative, double = divmod(_double_bits(value), 1 << 63)
        if not math.isfinite(value):
            payload = double % (1 << 52) >> (52 - self.fraction_bits)
            magnitude = (2 * self.bias + 1) << self.fraction_bits | payload
        else:
            exponent = max(math.frexp(value)[1] - 1 + self.bias, 1) if value else 1
            significand = int(math.ldexp(abs(value), self.fraction_bits + self.bias - exponent))
            # The leading bit of a normal number carries into the exponent.
            magnitude = ((exponent - 1) << self.fraction_bits) + significand
        return negative << (self.width - 1) | magnitude

    def show(self, value: float) -> str:
        return f"{value:.17g}" if self.width == 64 else f"{value:.9g}"


_FLOAT_FORMATS: dict[Attribute, FloatFormat] = {
    f64: FloatFormat(64, 52),
    f32: FloatFormat(32, 23),
    f16: FloatFormat(16, 10),
    bf16: FloatFormat(16, 7),
}


def integer_format(type: Attribute) -> IntegerFormat:
    if isinstance(type, IndexType):
        return INDEX
    if isa(type, IntegerType):
        return IntegerFormat(type.bitwidth, is_unsigned=is_unsigned_type(type))
    raise Limitation(f"the interpreter cannot compute with {type}")


def float_format(type: Attribute) -> FloatFormat:
    if type not in _FLOAT_FORMATS:
        raise Limitation(f"the interpreter cannot compute with {type}")
    return _FLOAT_FORMATS[type]


def number_format(type: Attribute) -> IntegerFormat | FloatFormat:
    return _FLOAT_FORMATS.get(type) or integer_format(type)
