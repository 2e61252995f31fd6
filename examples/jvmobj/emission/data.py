"""Statics, and the objects that exist before the program starts."""

import struct

from xdsl.ir import Operation

from xdsl_escape.dialects import obj

from .. import descriptors
from ..analysis.program import Program
from ..constants import Array, Constant, Instance
from ..model import Class, Field, Number
from .builder import number_attribute
from .symbols import Symbols, cell_type

_LAYOUTS = {"Z": "b", "B": "b", "C": "H", "S": "h", "I": "i", "J": "q", "F": "f", "D": "d"}


def needs_holder(program: Program, static: Field) -> bool:
    """Says whether a static lives in an array of one, since no global can start as an object."""
    return isinstance(program.initialisation.initial_value(static), Instance | Array)


def fields_of(program: Program, owner: Class) -> list[Field]:
    """Returns the fields that an object has in the module, which are those that are ever read."""
    return [each for each in owner.instance_fields() if each in program.reachability.read_fields]


def declare_static(program: Program, symbols: Symbols, static: Field) -> Operation:
    initial, type = program.initialisation.initial_value(static), cell_type(static.descriptor)
    if needs_holder(program, static):
        return obj.ConstantOp(symbols[static], type, [_literal(symbols, initial)])
    value = number_attribute(initial.value, type) if isinstance(initial, Number) else None
    return obj.GlobalOp(symbols[static], type, value)


def declare_constant(program: Program, symbols: Symbols, value: Instance | Array) -> Operation:
    name = symbols[value]
    if isinstance(value, Instance):
        cells = [_literal(symbols, value.get(each)) for each in fields_of(program, value.type)]
        return obj.ConstantOp(name, symbols[value.type], cells)
    element = value.descriptor[1:]
    elements = [_literal(symbols, each) for each in value.elements]
    if not descriptors.is_reference(element):
        elements = struct.pack(f"<{len(elements)}{_LAYOUTS[element]}", *elements)
    return obj.ConstantOp(name, cell_type(element), elements, immutable=value.is_frozen)


def _literal(symbols: Symbols, value: Constant) -> int | float | str | None:
    if isinstance(value, Instance | Array):
        return symbols[value]
    return value.value if isinstance(value, Number) else None
