"""Makes pools, and sends allocations and frees through them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects.obj.internal import POOLED, REFILL
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._placement.retention import SPARE_BYTES
from xdsl_escape.passes.obj_reuse._pools._plan import SIZE_BITS, Owner, PoolPlan, element_of
from xdsl_escape.passes.obj_reuse._pools._routines import COUNT, HEADING, IDLE, SLACK, routine
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.dispatch import redirect
from xdsl_escape.rewrite.editing import give_results
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.rewrite.functions import Cloner
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.rewrite.specialiser import Specialised, add_argument
from xdsl_escape.semantics.memref import fixed_cells
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.layout import natural_alignment, size_of

_MOST_IDLE_BYTES = 4 * 2**20


class _Pool(NamedTuple):
    element: Attribute
    book: SSAValue
    buffers: SSAValue


class PoolRewriter:
    def __init__(self, analyses: Analyses, plans: Iterable[PoolPlan], pass_name: str):
        self._analyses = analyses
        self._pass_name = pass_name
        self._routines: dict[tuple[object, str, Attribute], func.FuncOp] = {}
        self._names = Cloner(analyses)
        self._function: func.FuncOp
        # Any buffer of a pool may serve any site.
        sites = sorted((site for plan in plans for site in plan.sites), key=_alignment_of)
        self._alignments = {element_of(site.memref): site.alignment for site in sites}

    def rewrite(
        self, target: Specialised, plan: PoolPlan, callees: Mapping[Operation, func.FuncOp]
    ) -> None:
        self._function, editor = target.function, FunctionEditor(target.root)
        pools = {
            element: self._borrow(element)
            if plan.owner is None
            else _open(editor, element, plan.owner)
            for element in plan.elements
        }
        for op in plan.trims:
            given = plan.given.get(op, ())
            with editor.before(target[op]) as builder:
                self._trim(builder, (pool for pool in pools.values() if pool.element not in given))
        for op in () if plan.owner is None else plan.owner.resets:
            with editor.before(target[op]) as builder:
                self._trim(builder, pools.values(), 0)
                for pool in pools.values():
                    _set(builder, pool.book, COUNT, 0)
        for op in map(target.__getitem__, plan.frees):
            with editor.before(op) as builder:
                self._give_back(builder, op, pools[element_of(op.operands[0])])
            Rewriter.erase_op(op)
        for op in map(target.__getitem__, plan.sites):
            assert isinstance(op, memref.AllocOp)
            record(Remark(op, self._pass_name, True, "is reused through a pool"))
            with editor.before(op) as builder:
                buffer = self._take(builder, op, pools)
            give_results(op, [buffer])
        for op, callee in callees.items():
            tables = [table for element in plan.given[op] for table in pools[element][1:]]
            redirect(self._analyses.program.calls, target[op], callee, tables)
        editor.finish()

    def finish(self) -> None:
        for function in self._routines.values():
            simplify(function.body)
            self._analyses.note_edit(function.body)

    def _borrow(self, element: Attribute) -> _Pool:
        book = add_argument(self._function, _table_of(IndexType()), "book")
        buffers = add_argument(self._function, _table_of(_table_of(element)), "buffers")
        return _Pool(element, book, buffers)

    def _take(
        self, builder: Builder, op: memref.AllocOp, pools: Mapping[Attribute, _Pool]
    ) -> SSAValue:
        pool, type = pools[element_of(op.memref)], op.memref.type
        fixed = fixed_cells(type)
        need = builder.product([*op.dynamic_sizes, builder.index(fixed)])
        # Sizes that are negative or could wrap go to the allocation as it was, which may fail.
        is_absurd = _is_absurd(builder, op.dynamic_sizes, fixed)

        def allocate(builder: Builder) -> list[SSAValue]:
            self._trim(builder, pools.values())
            room = _with_slack(builder, need, pool) if op.dynamic_sizes else need
            alignment = self._alignments[pool.element]
            new = builder.insert(memref.AllocOp([room], [], _table_of(pool.element), alignment))
            new.attributes = {**op.attributes, REFILL: UnitAttr(), POOLED: UnitAttr()}
            self._call(builder, "add", pool, pool.book, pool.buffers, new.memref)
            return [new.memref]

        def pooled(builder: Builder) -> list[SSAValue]:
            is_found, number = self._call(builder, "take", pool, pool.book, need)
            (whole,) = builder.choose(
                is_found,
                lambda found: found.insert(memref.LoadOp.get(pool.buffers, [number])).results,
                allocate,
            )
            return [builder.resized(whole, op.dynamic_sizes, type)]

        def as_it_was(builder: Builder) -> Sequence[SSAValue]:
            new = builder.insert(op.clone())
            new.attributes |= {REFILL: UnitAttr(), POOLED: UnitAttr()}
            return new.results

        return (
            pooled(builder) if is_absurd is None else builder.choose(is_absurd, as_it_was, pooled)
        )[0]

    def _give_back(self, builder: Builder, free: Operation, pool: _Pool) -> None:
        address = builder.address(free.operands[0])
        (is_stranger,) = self._call(builder, "give_back", pool, pool.book, pool.buffers, address)
        with builder.when(is_stranger) as freeing:
            freeing.insert(free.clone())

    def _trim(
        self, builder: Builder, pools: Iterable[_Pool], bytes: int = _MOST_IDLE_BYTES
    ) -> None:
        for pool in pools:
            limit = builder.index(bytes // _bytes_of(pool.element))
            self._call(builder, "trim", pool, pool.book, pool.buffers, limit)

    def _call(
        self, builder: Builder, name: str, pool: _Pool, *operands: SSAValue
    ) -> Sequence[SSAValue]:
        if (key := (self._function.parent, name, pool.element)) not in self._routines:
            function = self._routines[key] = routine(name, pool.element)
            function.sym_name = StringAttr(self._names.new_name(f"obj.pool.{name}"))
            for op in nested_ops(function):
                op.location = self._function.location
            assert self._function.parent is not None
            Rewriter.insert_op(function, InsertPoint.at_end(self._function.parent))
            remember(function)
        callee = self._routines[key]
        results = callee.function_type.outputs.data
        return builder.insert(func.CallOp(callee.sym_name.data, operands, results)).results


def _open(editor: FunctionEditor, element: Attribute, owner: Owner) -> _Pool:
    builder = editor.prologue

    def table(of: Attribute, length: int, hint: str) -> SSAValue:
        cells = builder.insert(memref.AllocaOp.get(of, shape=[length]))
        cells.attributes[POOLED] = UnitAttr()
        whole = builder.insert(memref.CastOp.get(cells.memref, _table_of(of))).dest
        whole.name_hint = hint
        return whole

    book = table(IndexType(), HEADING + owner.capacity, "book")
    slack = SPARE_BYTES // _bytes_of(element) if owner.may_have_slack else 0
    for word, value in ((COUNT, 0), (IDLE, 0), (SLACK, slack)):
        _set(builder, book, word, value)
    return _Pool(element, book, table(_table_of(element), owner.capacity, "buffers"))


def _set(builder: Builder, book: SSAValue, word: int, value: int) -> None:
    builder.insert(memref.StoreOp.get(builder.index(value), book, [builder.index(word)]))


def _with_slack(builder: Builder, need: SSAValue, pool: _Pool) -> SSAValue:
    """Extra room keeps a size that grows on every trip from allocating on every trip."""
    slack = builder.insert(memref.LoadOp.get(pool.book, [builder.index(SLACK)])).res
    extra = builder.insert(arith.MinUIOp(builder.product([need, builder.index(3)]), slack))
    return builder.add(need, extra.result)


def _is_absurd(builder: Builder, sizes: Sequence[SSAValue], fixed: int) -> SSAValue | None:
    if not sizes:
        return None
    limit = builder.index(2 ** ((SIZE_BITS - fixed.bit_length()) // len(sizes)))
    return builder.any_of(builder.compare(size, "uge", limit) for size in sizes)


def _table_of(element: Attribute) -> MemRefType:
    return MemRefType(element, [DYNAMIC_INDEX])


def _bytes_of(element: Attribute) -> int:
    return max(size_of(element), 1)


def _alignment_of(op: memref.AllocOp) -> int:
    if isinstance(op.alignment, IntegerAttr):
        return op.alignment.value.data
    # MLIR aligns a buffer of vectors for its elements unless another alignment is stated.
    element = element_of(op.memref)
    return natural_alignment(element) if isa(element, VectorType) else 0
