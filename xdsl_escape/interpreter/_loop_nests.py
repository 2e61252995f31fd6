"""The control flow of `affine` and `linalg`. A nest of loops is a sequence of points.

The register of such an op holds its `_Progress`. Entering the op starts that, and the end of its
body moves it on.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects import affine
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from xdsl_escape.interpreter._affine_ops import evaluator
from xdsl_escape.interpreter.behaviour import Registers, Step, reader
from xdsl_escape.interpreter.code import BasicBlock
from xdsl_escape.interpreter.memref_ops import read_cell, write_cell
from xdsl_escape.interpreter.numbers import INDEX
from xdsl_escape.interpreter.values import Limitation, Trap, Value, observed
from xdsl_escape.support import structured
from xdsl_escape.support.affine_bounds import affine_loops_of

if TYPE_CHECKING:
    from xdsl_escape.interpreter.translation import Translator

_Jump = Callable[[Registers], BasicBlock]
_Point = tuple[int, ...]
_AffineLoop = affine.ForOp | affine.ParallelOp

_RELATIONS = {"==": operator.eq, ">=": operator.ge, "<=": operator.le}


@dataclass(slots=True, eq=False)
class _Progress:
    points: Iterator[_Point]
    point: _Point | None = None

    def advance(self) -> _Point | None:
        self.point = next(self.points, None)
        return self.point


def control_flow(code: Translator, op: Operation) -> _Jump | None:
    """Returns how the op leaves its segment, or None if it is no such op."""
    parent = op.parent_op()
    try:
        match op:
            case affine.IfOp():
                return _branch(code, op)
            case affine.ForOp() | affine.ParallelOp():
                return _start_affine(code, op)
            case affine.YieldOp() if isinstance(parent, _AffineLoop):
                return _next_trip(code, parent, op.operands)
            case affine.YieldOp() if parent is not None:
                return code.past(parent, op.operands)
            case _ if structured.is_structured(type(op)):
                return _start_structured(code, op)
            case _ if op.name == structured.YIELD and parent is not None:
                return _store_elements(code, parent, op.operands)
            case _:
                return None
    except structured.NoLoopNest as reason:
        raise Limitation(f"the interpreter cannot run {op.name}: {reason}") from None


def index_step(code: Translator, op: Operation) -> Step:
    nest = op.parent_op()
    assert nest is not None
    state, target = code.register_of(nest), code.register_of(op.results[0])
    if not 0 <= (loop := structured.loop_of(op)) < len(structured.loop_nest_of(nest).extents):
        raise Trap(f"there is no loop {loop}")

    def step(registers: Registers) -> None:
        registers[target] = registers[state].point[loop]

    return step


def _points(ranges: Sequence[range]) -> Iterator[_Point]:
    """Unlike `itertools.product`, this lists no range, which may be huge."""
    if not ranges:
        return iter([()])
    return ((*outer, last) for outer in _points(ranges[:-1]) for last in ranges[-1])


def _signed_results(
    code: Translator, map: AffineMap, operands: Sequence[SSAValue]
) -> Callable[[Registers], list[int]]:
    evaluate, read = evaluator(map, len(operands)), reader(code.registers_of(operands))
    return lambda registers: [
        INDEX.signed(bits) for bits in evaluate([observed(value) for value in read(registers)])
    ]


def _branch(code: Translator, op: affine.IfOp) -> _Jump:
    domain = op.condition.data
    sides = tuple(side for one in domain.constraints for side in (one.lhs, one.rhs))
    values = _signed_results(code, AffineMap(domain.num_dims, domain.num_symbols, sides), op.args)
    relations = [_RELATIONS[one.kind.value] for one in domain.constraints]
    then = code.into(op.then_region)
    otherwise = code.into(op.else_region) if op.else_region.blocks else code.past(op)

    def choose(registers: Registers) -> BasicBlock:
        numbers = iter(values(registers))
        holds = all(relation(next(numbers), next(numbers)) for relation in relations)
        return (then if holds else otherwise)(registers)

    return choose


def _start_affine(code: Translator, op: _AffineLoop) -> _Jump:
    loops = [
        (_signed_results(code, *loop.lower), _signed_results(code, *loop.upper), loop.step)
        for loop in affine_loops_of(op)
    ]
    state = code.register_of(op)
    first = _next_trip(code, op, op.inits if isinstance(op, affine.ForOp) else ())

    def start(registers: Registers) -> BasicBlock:
        ranges = [range(max(low(registers)), min(up(registers)), step) for low, up, step in loops]
        registers[state] = _Progress(_points(ranges))
        return first(registers)

    return start


def _next_trip(code: Translator, op: _AffineLoop, carried: Sequence[SSAValue]) -> _Jump:
    body, state = op.body.block, code.register_of(op)
    arguments, read = code.span_of(body.args), reader(code.registers_of(carried))
    again, done = code.start_of(body), code.past(op, carried)

    def advance(registers: Registers) -> BasicBlock:
        if (point := registers[state].advance()) is None:
            return done(registers)
        registers[arguments] = (*map(INDEX.from_python, point), *read(registers))
        return again

    return advance


def _start_structured(code: Translator, op: Operation) -> _Jump:
    extents = structured.loop_nest_of(op).extents
    state, sources = code.register_of(op), code.registers_of(op.operands)
    buffers = code.registers_of(v for v in op.operands if isinstance(v.type, MemRefType))
    first = _load_elements(code, op)

    def start(registers: Registers) -> BasicBlock:
        for buffer in buffers:
            observed(registers[buffer])
        sizes = (registers[sources[operand]].sizes[axis] for operand, axis in extents)
        registers[state] = _Progress(_points([range(size) for size in sizes]))
        return first(registers)

    return start


def _load_elements(code: Translator, op: Operation) -> _Jump:
    body, nest, state = op.regions[0].block, structured.loop_nest_of(op), code.register_of(op)
    arguments, again, done = code.span_of(body.args), code.start_of(body), code.after(op)

    def loader(operand: SSAValue, map: AffineMap) -> Callable[[Registers, _Point], Value]:
        source, indices = code.register_of(operand), evaluator(map, map.num_dims)
        if isinstance(operand.type, MemRefType):
            return lambda registers, point: read_cell(registers[source], indices(point))
        return lambda registers, _: registers[source]

    loaders = list(map(loader, op.operands, nest.maps))

    def advance(registers: Registers) -> BasicBlock:
        if (point := registers[state].advance()) is None:
            return done
        registers[arguments] = [load(registers, point) for load in loaders]
        return again

    return advance


def _store_elements(code: Translator, op: Operation, values: Sequence[SSAValue]) -> _Jump:
    outputs, maps = structured.outputs_of(op), structured.loop_nest_of(op).maps
    stores = [
        (code.register_of(output), evaluator(map, map.num_dims), code.register_of(value))
        for output, map, value in zip(
            outputs, maps[len(maps) - len(outputs) :], values, strict=True
        )
    ]
    state, advance = code.register_of(op), _load_elements(code, op)

    def store(registers: Registers) -> BasicBlock:
        for output, indices, value in stores:
            write_cell(registers[output], indices(registers[state].point), registers[value])
        return advance(registers)

    return store
