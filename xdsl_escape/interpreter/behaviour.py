"""The behaviour of an op without control flow: a function from its operands to its results."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from xdsl.dialects import affine, arith, math, memref
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import integer_format
from xdsl_escape.interpreter.values import UNDEFINED, Value, observed

Behaviour: TypeAlias = Callable[..., Value]
"""A function that gives the op's only result, or a sequence of several. It may raise `Trap`."""

Registers: TypeAlias = list[Value]
Reader: TypeAlias = Callable[[Registers], Sequence[Value]]
Step: TypeAlias = Callable[[Registers], None]

_Factory = TypeVar("_Factory", bound=Callable[[Any, Machine], Behaviour])


class Behaviours(dict[type[Operation], Callable[[Any, Machine], Behaviour]]):
    """A factory for each op class, which runs once per op and does all that can be done early."""

    def of(self, *op_types: type[Operation]) -> Callable[[_Factory], _Factory]:
        def register(factory: _Factory) -> _Factory:
            self.update(dict.fromkeys(op_types, factory))
            return factory

        return register

    def plain(self, op_type: type[Operation]) -> Callable[[Behaviour], None]:
        """Registers a function of the op, the machine and the operands, which prepares nothing."""

        def register(function: Behaviour) -> None:
            self[op_type] = lambda op, machine: partial(function, op, machine)

        return register


def _copied_operands(op: Operation) -> Sequence[int]:
    """Returns the operands that the op only moves, and which may therefore be undefined."""
    match op:
        case (
            obj.StoreOp()
            | obj.StoreElementOp()
            | obj.StoreGlobalOp()
            | memref.StoreOp()
            | affine.StoreOp()
        ):
            return (0,)
        case obj.MaterializeOp() | obj.MaterializeArrayOp():
            return range(len(op.values))
        case obj.AuditOp():
            return (0, 1)
        case arith.SelectOp():
            return (1, 2)
        case _:
            return ()


_ARITHMETIC = frozenset({*arith.Arith.operations, *math.Math.operations})
_UNSIGNED_DIVISIONS = (arith.DivUIOp, arith.CeilDivUIOp, arith.RemUIOp)
_SIGNED_DIVISIONS = (arith.DivSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp, arith.RemSIOp)


def _spreads_poison(op: Operation, operands: Sequence[Value]) -> bool:
    """Returns whether an undefined operand only makes the results undefined, as poison does.

    It is an error instead if the op could fail for some value of that operand.
    """
    if isinstance(op, _UNSIGNED_DIVISIONS):
        return operands[1] not in (UNDEFINED, 0)
    if isinstance(op, _SIGNED_DIVISIONS):
        return operands[1] not in (UNDEFINED, 0, integer_format(op.rhs.type).mask)
    if isinstance(op, math.IPowIOp):
        return operands[1] is not UNDEFINED and operands[1] < integer_format(op.rhs.type).sign
    if isinstance(op, arith.SelectOp):
        # The passes may turn a choice between references into a branch.
        return isinstance(op.result.type, IntegerType | IndexType | AnyFloat)
    return type(op) in _ARITHMETIC


def reader(sources: Sequence[int]) -> Reader:
    if len(sources) > 1:
        return itemgetter(*sources)
    return itemgetter(slice(sources[0], sources[0] + 1) if sources else slice(0))


def bind(op: Operation, behaviour: Behaviour, sources: Sequence[int], targets: slice) -> Step:
    """Returns a step that applies the behaviour to registers."""
    copied = _copied_operands(op)
    read, result_count = reader(sources), len(op.results)
    target = targets.start if result_count == 1 else targets

    def step(registers: Registers) -> None:
        operands = read(registers)
        if UNDEFINED in operands:
            for position, operand in enumerate(operands):
                if position in copied:
                    continue
                if operand is UNDEFINED and _spreads_poison(op, operands):
                    registers[targets] = [UNDEFINED] * result_count
                    return
                observed(operand)
        results = behaviour(*operands)
        if result_count:
            registers[target] = results

    return step
