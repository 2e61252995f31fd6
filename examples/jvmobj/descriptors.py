"""Descriptors, the JVM's spelling of types: `I`, `[J`, `Ljava/lang/String;` and `(IJ)V`."""

import re
from functools import cache
from typing import NamedTuple

OBJECT = "Ljava/lang/Object;"
STRING = "Ljava/lang/String;"
THROWABLE = "Ljava/lang/Throwable;"
SOME_REFERENCES = "[L?;"
"""The type of an array that the JDK's code made from a `Class`. Any cast of its shape passes."""

_FIELD = r"\[*(?:[ZBCSIJFD]|L[^;]+;)"


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    result: str


@cache
def signature(descriptor: str) -> Signature:
    """Splits a method's descriptor, and raises ValueError if it is malformed."""
    match = re.fullmatch(rf"\(((?:{_FIELD})*)\)({_FIELD}|V)", descriptor)
    if match is None:
        raise ValueError(f"bad descriptor {descriptor!r}")
    return Signature(tuple(re.findall(_FIELD, match[1])), match[2])


def is_reference(descriptor: str) -> bool:
    return descriptor[0] in "L["


def is_array(descriptor: str) -> bool:
    return descriptor[0] == "["


def is_wide(descriptor: str) -> bool:
    """Says whether a value of the type takes two local slots, and two words of the stack."""
    return descriptor in ("J", "D")


def on_stack(descriptor: str) -> str:
    """Returns the type that a value has while it is computed with: small integers are `int`."""
    return "I" if descriptor in ("Z", "B", "C", "S") else descriptor


def of_class(name: str) -> str:
    """Returns the descriptor for a class name of the constant pool, which may name an array."""
    return name if is_array(name) else f"L{name};"


def class_name(descriptor: str) -> str:
    """Returns the constant pool's name for a reference type."""
    return descriptor if is_array(descriptor) else descriptor[1:-1]
