"""Java's arithmetic in Python, for the initialisers that run at compile time."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from ..descriptors import on_stack
from ..model import Number

BITS = {"Z": 8, "B": 8, "C": 16, "S": 16, "I": 32, "J": 64}

TESTS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "ge", "gt", "le")
}
_PLAIN: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, f"__{name}__") for name in ("add", "sub", "mul", "and", "or", "xor")
}
_LAYOUTS = {"I": "i", "J": "q", "F": "f", "D": "d"}


def fit(kind: str, value: float) -> Number:
    """Wraps an integer, or rounds a float, to what the type can hold."""
    if kind == "D":
        return Number(kind, float(value))
    if kind == "F":
        try:
            return Number(kind, struct.unpack("f", struct.pack("f", value))[0])
        except OverflowError:
            return Number(kind, math.copysign(math.inf, value))
    lowest = 0 if kind == "C" else -(1 << BITS[kind] - 1)
    return Number(on_stack(kind), (int(value) - lowest) % (1 << BITS[kind]) + lowest)


def calculate(name: str, left: Number, right: Number) -> Number:
    """Applies a binary operator. Raises ZeroDivisionError where Java would throw."""
    kind = left.kind
    if name in _PLAIN:
        return fit(kind, _PLAIN[name](left.value, right.value))
    if kind in "FD":
        if right.value == 0:
            return Number(kind, left.value * math.copysign(math.inf, right.value))
        return fit(kind, left.value / right.value)
    a, b = int(left.value), int(right.value)
    if name in ("div", "rem"):
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return fit(kind, quotient if name == "div" else a - quotient * b)
    count = b % BITS[kind]
    if name == "shl":
        return fit(kind, a << count)
    return fit(kind, (a if name == "shr" else a % (1 << BITS[kind])) >> count)


def convert(number: Number, target: str) -> Number:
    value = number.value
    if number.kind in "FD" and target in "IJ":
        limit = 1 << BITS[target] - 1
        value = 0 if math.isnan(value) else max(-limit, min(limit - 1, value))
    elif number.kind == "J" and target == "F" and abs(value) >= 2**53:
        # By way of a double it would be rounded twice, so a sticky bit stands for the low ones.
        value = int(value) >> 12 << 12 | (2048 if int(value) % 4096 else 0)
    return fit(target, value)


def compare(left: Number, right: Number, unordered: int) -> Number:
    if math.isnan(left.value) or math.isnan(right.value):
        return Number("I", unordered)
    return Number("I", (left.value > right.value) - (left.value < right.value))


def reinterpret(number: Number, target: str) -> Number:
    """Returns the number of the target kind that has the same bits."""
    bits = struct.pack(_LAYOUTS[number.kind], number.value)
    return Number(target, struct.unpack(_LAYOUTS[target], bits)[0])
