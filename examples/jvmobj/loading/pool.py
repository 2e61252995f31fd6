"""The bytes of a class file, and its constant pool. Anything malformed raises ValueError."""

import struct
from collections.abc import Callable
from typing import Any, TypeVar

from ..descriptors import signature
from ..instructions import ClassName, Dynamic, Handle, InvokeDynamic, PoolConstant
from ..model import Member, Number

T = TypeVar("T")

_UTF8, _CLASS, _STRING, _NAME_AND_TYPE, _HANDLE, _METHOD_TYPE, _INDY = 1, 7, 8, 12, 15, 16, 18
_MEMBERS = (9, 10, 11)
_NUMBERS = {3: "I", 4: "F", 5: "J", 6: "D"}
_LAYOUTS = (
    {3: "i", 4: "f", 5: "q", 6: "d", _HANDLE: "BH"}
    | dict.fromkeys((_CLASS, _STRING, _METHOD_TYPE, 19, 20), "H")
    | dict.fromkeys((*_MEMBERS, _NAME_AND_TYPE, 17, _INDY), "HH")
)


class Reader:
    """A position in big-endian data."""

    def __init__(self, data: bytes):
        self.data = data
        self.position = 0

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise ValueError("it ends too soon")
        self.position += count
        return self.data[self.position - count : self.position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(">" + layout, self.take(struct.calcsize(">" + layout)))

    def number(self, layout: str = "H") -> int:
        return self.unpack(layout)[0]

    def table(self, read_row: Callable[[], T]) -> list[T]:
        return [read_row() for _ in range(self.number())]


class Pool:
    def __init__(self, reader: Reader, rename: Callable[[str], str]):
        self._entries: dict[int, tuple[int, tuple[Any, ...]]] = {}
        self.bootstraps: list[tuple[int, list[int]]] = []
        index, count = 1, reader.number()
        while index < count:
            tag = reader.number("B")
            if tag == _UTF8:
                self._entries[index] = tag, (rename(_decode(reader.take(reader.number()))),)
            elif tag in _LAYOUTS:
                self._entries[index] = tag, reader.unpack(_LAYOUTS[tag])
            else:
                raise ValueError(f"constant {index} has the unknown tag {tag}")
            index += 2 if _NUMBERS.get(tag) in ("J", "D") else 1

    def _entry(self, index: int, *tags: int) -> tuple[Any, ...]:
        tag, contents = self._entries.get(index, (0, ()))
        if tag not in tags:
            raise ValueError(f"constant {index} is missing, or of the wrong kind")
        return contents

    def text(self, index: int) -> str:
        return self._entry(index, _UTF8)[0]

    def name(self, index: int) -> str:
        if not (text := self.text(index)):
            raise ValueError(f"constant {index} is an empty name")
        return text

    def class_name(self, index: int) -> str:
        return self.name(*self._entry(index, _CLASS))

    def member(self, index: int) -> Member:
        owner, rest = self._entry(index, *_MEMBERS)
        return Member(self.class_name(owner), *map(self.name, self._entry(rest, _NAME_AND_TYPE)))

    def constant(self, index: int, within: tuple[int, ...] = ()) -> PoolConstant:
        tag, contents = self._entries.get(index, (0, ()))
        if tag in _NUMBERS:
            return Number(_NUMBERS[tag], contents[0])
        if tag in (_STRING, _METHOD_TYPE):
            return self.text(contents[0])
        if tag == _CLASS:
            return ClassName(self.class_name(index))
        if tag == _HANDLE:
            return Handle(contents[0], self.member(contents[1]))
        if index in within:
            raise ValueError(f"constant {index} is made from itself")
        _, arguments = self._bootstrap(self._entry(index, 17)[0])
        return Dynamic(tuple(self.constant(each, (*within, index)) for each in arguments))

    def _bootstrap(self, position: int) -> tuple[int, list[int]]:
        if position >= len(self.bootstraps):
            raise ValueError(f"bootstrap method {position} is missing")
        return self.bootstraps[position]

    def call_site(self, index: int) -> InvokeDynamic:
        position, rest = self._entry(index, _INDY)
        handle, arguments = self._bootstrap(position)
        name, descriptor = map(self.name, self._entry(rest, _NAME_AND_TYPE))
        signature(descriptor)
        bootstrap = self.member(self._entry(handle, _HANDLE)[1])
        return InvokeDynamic(bootstrap, tuple(map(self.constant, arguments)), name, descriptor)

    def attributes(self, reader: Reader) -> dict[str, Reader]:
        def attribute() -> tuple[str, Reader]:
            return self.text(reader.number()), Reader(reader.take(reader.number("I")))

        return dict(reader.table(attribute))


def _decode(data: bytes) -> str:
    """Decodes modified UTF-8, so that each character of the result is one Java `char`."""
    return data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
