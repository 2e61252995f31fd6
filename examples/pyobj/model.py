"""The types of the subset, and what a program declares.

Every class and list is an `!obj.ref`, and any of them may be None, as in Python: `| None` in an
annotation changes nothing.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from xdsl.dialects.builtin import SymbolRefAttr, f64, i1, i64
from xdsl.ir import Attribute, SSAValue

from xdsl_escape.dialects import obj

from .source import Rejected

Literal = int | float | bool | None


@dataclass(frozen=True)
class Primitive:
    name: str
    ir: Attribute

    def __str__(self) -> str:
        return self.name


INT = Primitive("int", i64)
FLOAT = Primitive("float", f64)
BOOL = Primitive("bool", i1)
NONE = Primitive("None", obj.ref)
SCALARS = {"int": INT, "float": FLOAT, "bool": BOOL}


@dataclass(frozen=True)
class List:
    element: Type
    ir = obj.ref

    def __str__(self) -> str:
        return f"list[{self.element}]"


@dataclass(eq=False)
class Class:
    name: str
    base: Class | None
    # Both include what is inherited.
    fields: dict[str, Field] = field(default_factory=dict)
    methods: dict[str, Function] = field(default_factory=dict)
    ir = obj.ref

    def __str__(self) -> str:
        return self.name

    def ancestry(self) -> list[Class]:
        return [self] if self.base is None else [self, *self.base.ancestry()]


Type = Primitive | List | Class


@dataclass(frozen=True)
class Field:
    owner: Class
    name: str
    type: Type

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.owner.name, [self.name])


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef
    owner: Class | None
    parameters: dict[str, Type]
    result: Type
    noinline: bool

    @property
    def name(self) -> str:
        return self.node.name if self.owner is None else f"{self.owner}.{self.node.name}"


@dataclass(frozen=True)
class Global:
    name: str
    type: Type
    initial: Literal
    is_constant: bool


Declaration = Class | Function | Global


@dataclass(frozen=True)
class Value:
    ssa: SSAValue
    type: Type
    # A list that nothing else refers to yet. So `[None] * 4` may become a `list[Sphere]`.
    is_new_list: bool = False


def fits_64_bits(integer: int) -> bool:
    return -(2**63) <= integer < 2**63


def literal_type(node: ast.AST, literal: object) -> Type:
    if literal is None:
        return NONE
    if type(literal).__name__ not in SCALARS:
        raise Rejected(node, f"values of type {type(literal).__name__} are outside the subset")
    if isinstance(literal, int) and not fits_64_bits(literal):
        raise Rejected(node, "this integer does not fit in 64 bits")
    return SCALARS[type(literal).__name__]


def is_subtype(given: Type, wanted: Type) -> bool:
    if given == NONE:
        return wanted.ir == obj.ref
    return wanted in given.ancestry() if isinstance(given, Class) else given == wanted


def expect(node: ast.AST, value: Value, wanted: Type) -> SSAValue:
    given = value.type
    if value.is_new_list and isinstance(given, List) and isinstance(wanted, List):
        fits = is_subtype(given.element, wanted.element)
    else:
        fits = is_subtype(given, wanted)
    if not fits:
        raise Rejected(node, f"expected {wanted}, not {given}")
    return value.ssa


def common_type(node: ast.AST, types: list[Type]) -> Type:
    """The narrowest type that covers them all."""
    for type in types:
        for candidate in type.ancestry() if isinstance(type, Class) else [type]:
            if all(is_subtype(each, candidate) for each in types):
                return candidate
    names = " and ".join(dict.fromkeys(map(str, types)))
    raise Rejected(node, f"{names} have no common type")
