"""Python's values, to and from the cells in which they cross to native code."""

import numbers
import operator
import struct
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn, Protocol, final

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, Signedness
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

_DOUBLE = struct.Struct("<d")


class Pins(Protocol):
    """A pin is a cell that keeps an object from the collector."""

    def pinned_at(self, pin: int) -> int: ...

    def unpin(self, pin: int) -> None: ...


@final
class Reference:
    """An object or array of one program, which stays alive for as long as this does.

    Two are equal if they are the same object. Only the program's functions can look inside.
    """

    __slots__ = ("__weakref__", "_identity")

    _identity: tuple["Codec", int]

    def __init__(self) -> None:
        raise TypeError("only a program can make a Reference")

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, Reference) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Reference {self._identity[1]:#x}>"

    def __reduce__(self) -> NoReturn:
        # A copy would not keep the object alive.
        raise TypeError("a Reference cannot be copied or pickled")


class Codec:
    """Serves one program, and takes back only the references that it gave out."""

    def __init__(self, pins: Pins, cell_bytes: int):
        self._pins = pins
        self._cell_bytes = cell_bytes

    def encode(self, types: Sequence[Attribute], values: Sequence[object], role: str) -> bytes:
        """`role` names a value in messages, with `{}` for its position."""
        cells: list[bytes] = []
        for position, (type, value) in enumerate(zip(types, values, strict=True), 1):
            try:
                cells.append(self._encode(type, value).ljust(self._cell_bytes, b"\0"))
            except (TypeError, OverflowError) as error:
                error.args = (f"{role.replace('{}', str(position), 1)}: {error}",)
                raise
        return b"".join(cells)

    def decode(self, types: Sequence[Attribute], cells: bytes) -> tuple[Any, ...]:
        size = self._cell_bytes
        return tuple(
            self._decode(type, cells[index * size : (index + 1) * size])
            for index, type in enumerate(types)
        )

    def _encode(self, type: Attribute, value: Any) -> bytes:
        if isa(type, IntegerType | IndexType):
            return _bits_of(operator.index(value), type).to_bytes(self._cell_bytes, "little")
        if isinstance(type, AnyFloat):
            if not isinstance(value, numbers.Real):
                raise TypeError(f"{type} takes a number, not {value.__class__.__name__}")
            return _DOUBLE.pack(float(value))
        if value is None:
            return b""
        if not isinstance(value, Reference):
            raise TypeError(f"{type} takes a Reference or None, not {value.__class__.__name__}")
        owner, address = value._identity  # pyright: ignore[reportPrivateUsage]
        if owner is not self:
            raise TypeError("the Reference belongs to another program")
        return address.to_bytes(8, "little")

    def _decode(self, type: Attribute, cell: bytes) -> object:
        if isinstance(type, AnyFloat):
            return _DOUBLE.unpack_from(cell)[0]
        bits = int.from_bytes(cell, "little")
        if isa(type, IntegerType | IndexType):
            return _integer_of(bits, type)
        return self._reference(bits) if bits else None

    def _reference(self, pin: int) -> Reference:
        reference = object.__new__(Reference)
        reference._identity = (self, self._pins.pinned_at(pin))  # pyright: ignore[reportPrivateUsage]
        weakref.finalize(reference, self._pins.unpin, pin).atexit = False
        return reference


def _width_and_sign(type: Attribute) -> tuple[int, Signedness]:
    if isa(type, IntegerType):
        return type.bitwidth, type.signedness.data
    return 64, Signedness.SIGNLESS


def _bits_of(value: int, type: Attribute) -> int:
    """A signless integer may be given signed or unsigned."""
    width, sign = _width_and_sign(type)
    lowest, beyond = sign.value_range(width)
    if not lowest <= value < beyond:
        raise OverflowError(f"{type} takes integers from {lowest} to {beyond - 1}")
    return value % (1 << width)


def _integer_of(bits: int, type: Attribute) -> int:
    width, sign = _width_and_sign(type)
    if width == 1 and sign is Signedness.SIGNLESS:
        return bool(bits)
    is_negative = sign is not Signedness.UNSIGNED and bits >> (width - 1)
    return bits - (1 << width) if is_negative else bits
