"""Lowers `linalg` on buffers, and `affine`, to `scf`, `memref` and `arith`.

    linalg.fill ins(%x) outs(%b)       =>       scf.for %i = %c0 to %size step %c1 {
                                                  memref.store %x, %b[%i]
                                                }

xDSL's own passes fail on `linalg.index`, on symbols and on bounds that are not constant, and give
`mod` the sign of its left side.
"""

from collections.abc import Sequence

from xdsl.dialects import affine, arith, memref, scf
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.rewrite.builder import Builder, inserting_before
from xdsl_escape.rewrite.editing import give_results, replace
from xdsl_escape.support.affine_bounds import Bound, affine_loops_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.structured import (
    INDEX,
    NoLoopNest,
    is_structured,
    loop_nest_of,
    loop_of,
    outputs_of,
)
from xdsl_escape.support.xdsl_versions import access_map, dim_op

_Range = tuple[SSAValue, SSAValue, SSAValue]

_OPERATORS = {
    AffineBinaryOpKind.Add: arith.AddiOp,
    AffineBinaryOpKind.Mul: arith.MuliOp,
    AffineBinaryOpKind.FloorDiv: arith.FloorDivSIOp,
    AffineBinaryOpKind.CeilDiv: arith.CeilDivSIOp,
}
_RELATIONS = {"==": "eq", ">=": "sge", "<=": "sle"}


def lower_loop_nests(top: Operation) -> None:
    ops = [op for op in nested_ops(top) if op.name.startswith(("affine.", "linalg."))]
    # Inner ops go first, so a `linalg.index` that is left belongs to the op that meets it.
    for op in reversed(ops):
        try:
            with inserting_before(op) as builder:
                results = _lower(builder, op)
        except NoLoopNest as reason:
            raise UserError(f"cannot lower {op.name}: {reason}", op) from None
        if results is not None:
            give_results(op, results)


def _lower(builder: Builder, op: Operation) -> Sequence[SSAValue] | None:
    """Returns what stands for the op's results, or None to leave the op."""
    match op:
        case affine.ApplyOp() | affine.MinOp():
            return [_extreme(builder, arith.MinSIOp, Bound(op.map.data, op.operands))]
        case affine.LoadOp():
            indices = _evaluate(builder, access_map(op), op.indices)
            return builder.insert(memref.LoadOp.get(op.memref, indices)).results
        case affine.StoreOp():
            indices = _evaluate(builder, access_map(op), op.indices)
            return builder.insert(memref.StoreOp.get(op.value, op.memref, indices)).results
        case affine.IfOp():
            condition = _holds(builder, op)
            then, otherwise = (_as_scf(op.detach_region(0)) for _ in range(2))
            return builder.insert(scf.IfOp(condition, op.result_types, then, otherwise)).results
        case affine.ForOp():
            (bounds,) = _ranges(builder, op)
            body = _as_scf(op.detach_region(0))
            return builder.insert(scf.ForOp(*bounds, op.inits, body)).results
        case affine.ParallelOp():
            counters, point = _nest(builder, _ranges(builder, op))
            _move_body(op, point, counters)
            return ()
        case _ if is_structured(type(op)):
            _lower_structured(builder, op)
            return ()
        case _:
            return None


def _lower_structured(builder: Builder, op: Operation) -> None:
    nest, zero, one = loop_nest_of(op), builder.index(0), builder.index(1)
    sizes = (
        builder.insert(dim_op(op.operands[at], builder.index(axis))) for at, axis in nest.extents
    )
    counters, point = _nest(builder, [(zero, size.result, one) for size in sizes])
    for index in [inner for inner in nested_ops(op) if inner.name == INDEX]:
        if not 0 <= loop_of(index) < len(counters):
            raise NoLoopNest(f"it has no loop {loop_of(index)}")
        give_results(index, [counters[loop_of(index)]])

    before, after = builder.nested(), builder.nested()
    cells = [_evaluate(before, map, counters) for map in nest.maps]
    elements = [
        before.insert(memref.LoadOp.get(operand, cell)).res
        if isinstance(operand.type, MemRefType)
        else operand
        for operand, cell in zip(op.operands, cells, strict=True)
    ]
    Rewriter.insert_op(before.ops, point)
    outputs = outputs_of(op)
    yielded = _move_body(op, point, elements)
    for value, output, cell in zip(
        yielded, outputs, cells[len(cells) - len(outputs) :], strict=True
    ):
        after.insert(memref.StoreOp.get(value, output, cell))
    Rewriter.insert_op(after.ops, point)


def _nest(builder: Builder, ranges: Sequence[_Range]) -> tuple[list[SSAValue], InsertPoint]:
    """Emits empty loops, and returns their counters and the place for their body."""
    if not ranges:
        end = builder.nested().yielding(())
        builder.insert(scf.ExecuteRegionOp([], end))
        return [], _before_the_end(end)
    inner = builder.nested()
    counters, point = _nest(inner, ranges[1:]) if ranges[1:] else ([], None)
    body = inner.yielding(())
    counter = body.block.insert_arg(IndexType(), 0)
    builder.insert(scf.ForOp(*ranges[0], [], body))
    return [counter, *counters], point or _before_the_end(body)


def _before_the_end(region: Region) -> InsertPoint:
    assert region.block.last_op is not None
    return InsertPoint.before(region.block.last_op)


def _move_body(op: Operation, point: InsertPoint, arguments: Sequence[SSAValue]) -> list[SSAValue]:
    """Returns what the body yields."""
    block = op.regions[0].block
    end = block.last_op
    assert end is not None
    Rewriter.inline_block(block, point, arguments)
    yielded = list(end.operands)
    Rewriter.erase_op(end)
    return yielded


def _as_scf(region: Region) -> Region:
    for block in region.blocks:
        if isinstance(end := block.last_op, affine.YieldOp):
            replace(end, scf.YieldOp(*end.operands))
    return region


def _ranges(builder: Builder, op: affine.ForOp | affine.ParallelOp) -> list[_Range]:
    return [
        (
            _extreme(builder, arith.MaxSIOp, loop.lower),
            _extreme(builder, arith.MinSIOp, loop.upper),
            builder.index(loop.step),
        )
        for loop in affine_loops_of(op)
    ]


def _holds(builder: Builder, op: affine.IfOp) -> SSAValue:
    domain, holds = op.condition.data, builder.boolean(True)
    for constraint in domain.constraints:
        sides = AffineMap(domain.num_dims, domain.num_symbols, (constraint.lhs, constraint.rhs))
        lhs, rhs = _evaluate(builder, sides, op.operands)
        holds = builder.both(holds, builder.compare(lhs, _RELATIONS[constraint.kind.value], rhs))
    return holds


def _extreme(builder: Builder, kind: type[arith.MinSIOp | arith.MaxSIOp], of: Bound) -> SSAValue:
    extreme, *others = _evaluate(builder, *of)
    for value in others:
        extreme = builder.insert(kind(extreme, value)).result
    return extreme


def _evaluate(builder: Builder, map: AffineMap, operands: Sequence[SSAValue]) -> list[SSAValue]:
    if len(operands) != map.num_dims + map.num_symbols:
        raise NoLoopNest("its operands do not fit its map")

    def value_of(expression: AffineExpr) -> SSAValue:
        match expression:
            case AffineConstantExpr(value):
                return builder.index(value)
            case AffineDimExpr(position):
                return operands[position]
            case AffineSymExpr(position):
                return operands[map.num_dims + position]
            case _:
                assert isinstance(expression, AffineBinaryOpExpr)
        lhs, rhs = value_of(expression.lhs), value_of(expression.rhs)
        if expression.kind in _OPERATORS:
            return builder.insert(_OPERATORS[expression.kind](lhs, rhs)).result
        whole = builder.product([builder.insert(arith.FloorDivSIOp(lhs, rhs)).result, rhs])
        return builder.insert(arith.SubiOp(lhs, whole)).result

    return [value_of(result) for result in map.results]
