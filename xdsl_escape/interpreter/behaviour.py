"""What an op without control flow does: a function from its operands to its results."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from xdsl.dialects import arith, memref
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.values import UNDEFINED, Value, observed

Behaviour: TypeAlias = Callable[..., Value]
"""Gives the op's only result, or a sequence if it has several. It may raise `Trap`."""

Registers: TypeAlias = list[Value]
Step: TypeAlias = Callable[[Registers], None]

_Factory = TypeVar("_Factory", bound=Callable[[Any, Machine], Behaviour])


class Behaviours(dict[type[Operation], Callable[[Any, Machine], Behaviour]]):
    """For each op class, a factory that runs once per op and does all that can be done early."""

    def of(self, *op_types: type[Operation]) -> Callable[[_Factory], _Factory]:
        def register(factory: _Factory) -> _Factory:
            self.update(dict.fromkeys(op_types, factory))
            return factory

        return register


def _copied_operands(op: Operation) -> Sequence[int]:
    """The operands that the op only moves, and which may therefore be undefined."""
    match op:
        case obj.StoreOp() | obj.StoreElementOp() | obj.StoreGlobalOp() | memref.StoreOp():
            return (0,)
        case obj.MaterializeOp() | obj.MaterializeArrayOp():
            return range(len(op.values))
        case arith.SelectOp():
            return (1, 2)
        case _:
            return ()


def bind(
    op: Operation, behaviour: Behaviour, sources: Sequence[int], targets: Sequence[int]
) -> Step:
    """A step that applies the behaviour to registers. The common arities are unrolled."""
    copied = _copied_operands(op)
    checked = [source for position, source in enumerate(sources) if position not in copied]

    match sources, targets:
        case [only], [target] if not copied:

            def unary(registers: Registers) -> None:
                operand = registers[only]
                if operand is UNDEFINED:
                    observed(operand)
                registers[target] = behaviour(operand)

            return unary

        case [first, second], [target] if not copied:

            def binary(registers: Registers) -> None:
                lhs, rhs = registers[first], registers[second]
                if lhs is UNDEFINED or rhs is UNDEFINED:
                    observed(UNDEFINED)
                registers[target] = behaviour(lhs, rhs)

            return binary

        case _:

            def general(registers: Registers) -> None:
                for source in checked:
                    observed(registers[source])
                results = behaviour(*map(registers.__getitem__, sources))
                if len(targets) == 1:
                    registers[targets[0]] = results
                elif targets:
                    for target, result in zip(targets, results, strict=True):
                        registers[target] = result

            return general
