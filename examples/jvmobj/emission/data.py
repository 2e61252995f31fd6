"""Constant objects, interface tests and identity hashes."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from xdsl_escape.dialects import obj

from ..constants import Array, Constant, Instance
from ..model import Class, Field, Number
from .builder import Builder
from .symbols import Symbols, cell_type


def get_constant(name: str) -> Operation:
    return obj.LoadGlobalOp(name, obj.ref)


def implements(
    emit: Builder, symbols: Symbols, value: SSAValue, interface: Class, made: list[Class]
) -> SSAValue:
    roots = [[c for c in each.lineage if c.is_a(interface)][-1] for each in made]
    answer = emit.number(0, i1)
    for position, each in enumerate(dict.fromkeys(roots)):
        test = emit(obj.InstanceOfOp(value, symbols[each]))
        answer = emit(arith.OrIOp(answer, test)) if position else test
    return answer


def identity_hash(emit: Builder, value: SSAValue) -> SSAValue:
    return emit.number(1, i32)


def fill(
    emit: Builder,
    symbols: Symbols,
    statics: dict[Field, Constant],
    roots: list[Instance | Array],
    read: set[Field],
) -> None:
    made: dict[Instance | Array, SSAValue] = {}

    def value(constant: Constant, descriptor: str) -> SSAValue:
        if isinstance(constant, Number):
            return emit.number(constant.value, cell_type(descriptor))
        if not isinstance(constant, Instance | Array):
            return emit.null()
        if constant in made:
            return made[constant]
        if isinstance(constant, Instance):
            made[constant] = it = emit(obj.AllocOp(symbols[constant.type]))
            for field, cell in constant.cells.items():
                if field in read:
                    emit.add(obj.StoreOp(value(cell, field.descriptor), it, symbols.field(field)))
        else:
            element = constant.descriptor[1:]
            cells = [value(each, element) for each in constant.elements]
            made[constant] = emit(obj.MaterializeArrayOp(cells, cell_type(element)))
        return made[constant]

    for root in roots:
        emit.add(obj.StoreGlobalOp(value(root, "L"), symbols[root]))
    for field, constant in statics.items():
        emit.add(obj.StoreGlobalOp(value(constant, "L"), symbols[field]))
