"""New code with branches and variables, for cf and scf alike.

A variable is a `memref.alloca` until `finish` puts it in SSA form.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import cast

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, LocationAttr, MemRefType, i1
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_partial_sroa.plan.variables import Scratch
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.rewrite.code import Code, Constants, name
from xdsl_escape.rewrite.ssa import Variables

Arm = Callable[[Code], Sequence[SSAValue]]


@dataclass(frozen=True)
class Variable:
    cell: SSAValue

    @property
    def type(self) -> Attribute:
        return cast(MemRefType, self.cell.type).element_type

    def get(self, code: Code) -> SSAValue:
        return code.insert(memref.LoadOp.get(self.cell, [])).res

    def set(self, code: Code, value: SSAValue) -> None:
        code.insert(memref.StoreOp.get(value, self.cell, []))


class Builder:
    """Adds to one root region, which is valid again after `finish`."""

    def __init__(self, root: Region):
        assert root.first_block is not None
        assert root.parent is not None
        self._root, self._entry, self._location = root, root.first_block, root.parent.location
        self._constants = Constants()
        self._cells: list[SSAValue] = []
        self._prologue = Code(self._constants, [], self._location)

    @contextmanager
    def at(self, point: InsertPoint, location: LocationAttr) -> Generator[Code]:
        yield (code := Code(self._constants, [], location))
        Rewriter.insert_op(code.ops, point)

    def before(self, op: Operation) -> AbstractContextManager[Code]:
        return self.at(InsertPoint.before(op), op.location)

    def after(self, op: Operation) -> AbstractContextManager[Code]:
        return self.at(InsertPoint.after(op), op.location)

    def at_entry(self, op: Operation) -> SSAValue:
        """It keeps its own location."""
        self._prologue.ops.append(op)
        return op.results[0]

    def variable(self, type: Attribute, hint: str | None) -> Variable:
        """It starts as zero, null or undefined."""
        op = self._prologue.insert(memref.AllocaOp.get(type, shape=[]))
        name(op.memref, hint)
        self._cells.append(op.memref)
        variable = Variable(op.memref)
        variable.set(self._prologue, self._prologue.blank(type, zeroed=True))
        return variable

    def finish(self) -> None:
        Rewriter.insert_op(self._prologue.ops, InsertPoint.at_start(self._entry))
        cells, self._cells, self._prologue.ops = self._cells, [], []
        if cells:
            _promote(cells, FlowGraph(self._root), self._constants)
        self._constants.place(self._entry, self._location)
        if cells:
            simplify(self._root, SoundGraphs(self._root))


def _promote(cells: Sequence[SSAValue], graph: FlowGraph, constants: Constants) -> None:
    """Each is only loaded and stored. Simplifying removes the cells themselves."""
    variables = Variables(graph, constants)
    names = {cell: Scratch(Variable(cell).type, cell.name_hint) for cell in cells}
    accesses = {use.operation: name for cell, name in names.items() for use in cell.uses}
    for op in filter(accesses.__contains__, graph.meanings):
        name, segment = accesses[op], graph.segment_of[op]
        assigned = variables.assigned[segment]
        if isinstance(op, memref.StoreOp):
            assigned[name] = op.value
        else:
            op.results[0].replace_all_uses_with(
                assigned.get(name) or variables.at_start(segment, name)
            )
        Rewriter.erase_op(op)
    variables.resolve()


def choose(code: Code, condition: SSAValue, then: Arm, otherwise: Arm) -> Sequence[SSAValue]:
    first, second = code.nested(), code.nested()
    values = then(first)
    regions = _region(first, values), _region(second, otherwise(second))
    return code.insert(scf.IfOp(condition, [value.type for value in values], *regions)).results


@contextmanager
def when(code: Code, condition: SSAValue) -> Generator[Code]:
    yield (inner := code.nested())
    code.insert(scf.IfOp(condition, [], _region(inner, [])))


def _region(code: Code, values: Sequence[SSAValue]) -> Region:
    code.insert(scf.YieldOp(*values))
    return Region(Block(code.ops))


def product(code: Code, lengths: Sequence[SSAValue]) -> SSAValue:
    def times(first: SSAValue, second: SSAValue) -> SSAValue:
        return code.insert(arith.MuliOp(first, second)).result

    return reduce(times, lengths)


def resized(code: Code, buffer: SSAValue, lengths: Sequence[SSAValue], type: Attribute) -> SSAValue:
    """The start of a buffer, as a plain type with these lengths for its dynamic dimensions."""
    assert isa(type, MemRefType)
    given = iter(lengths)
    sizes = [next(given) if size == DYNAMIC_INDEX else size for size in type.get_shape()]

    def stride(inner: Sequence[SSAValue | int]) -> SSAValue | int:
        static = prod(size for size in inner if isinstance(size, int))
        dynamic = [size for size in inner if not isinstance(size, int)]
        return product(code, [*dynamic, code.index(static)]) if dynamic else static

    strides = [stride(sizes[axis + 1 :]) for axis in range(len(sizes))]
    view = memref.ReinterpretCastOp.from_dynamic(buffer, [0], sizes, strides, type)
    return code.insert(view).result


def boolean(code: Code, value: bool) -> SSAValue:
    return code.constants.integer(value, i1)


def negation(code: Code, value: SSAValue) -> SSAValue:
    return code.insert(arith.XOrIOp(value, boolean(code, True))).result


def both(code: Code, first: SSAValue, second: SSAValue) -> SSAValue:
    return code.insert(arith.AndIOp(first, second)).result


def is_one_of(code: Code, reference: SSAValue, others: Iterable[SSAValue]) -> SSAValue:
    def either(first: SSAValue, second: SSAValue) -> SSAValue:
        return code.insert(arith.OrIOp(first, second)).result

    tests: list[SSAValue] = [code.insert(obj.SameOp(reference, other)).result for other in others]
    return reduce(either, tests or [boolean(code, False)])


def is_present(code: Code, reference: SSAValue) -> SSAValue:
    return negation(code, is_one_of(code, reference, [code.blank(reference.type, zeroed=True)]))
