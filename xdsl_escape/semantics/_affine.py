"""Models of `affine`'s loops, branches and accesses of single cells.

`affine.parallel` is among the kernels, as its body may run on any thread.
"""

from collections.abc import Sequence

from xdsl.dialects import affine
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap, AffineSymExpr

from xdsl_escape.semantics.arith import wrap
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.memref import reads, touches, writes
from xdsl_escape.semantics.regions import conditional, loop, yielding
from xdsl_escape.semantics.registry import known_integers, model
from xdsl_escape.semantics.vocabulary import Computes, Reads, Touches, Writes
from xdsl_escape.support.xdsl_versions import access_map

model(affine.YieldOp)(yielding)


@model(affine.ForOp)
def _for(op: affine.ForOp) -> RunsRegions | None:
    return loop(op, len(op.operands) - len(op.inits), 1, may_hang=False)


@model(affine.IfOp)
def _if(op: affine.IfOp) -> RunsRegions:
    return conditional(op, affine.YieldOp.get)


@model(affine.ApplyOp, affine.MinOp)
def _smallest(op: affine.ApplyOp | affine.MinOp) -> Computes | None:
    map = op.map.data

    def evaluate(*operands: int) -> int | None:
        try:
            exact = min(map.eval(operands[: map.num_dims], operands[map.num_dims :]))
        except ZeroDivisionError:
            return None
        return wrap(exact, op.result.type)

    is_sound = map.results and len(op.operands) == map.num_dims + map.num_symbols
    return Computes(evaluate) if is_sound else None


@model(affine.LoadOp)
def _load(op: affine.LoadOp) -> Reads | Touches | None:
    indices = _indices(access_map(op), op.indices)
    return touches([op.memref], ()) if indices is None else reads(op.memref, indices)


@model(affine.StoreOp)
def _store(op: affine.StoreOp) -> Writes | Touches | None:
    indices = _indices(access_map(op), op.indices)
    return touches((), [op.memref]) if indices is None else writes(op.memref, indices, op.value)


def _indices(map: AffineMap, values: Sequence[SSAValue]) -> list[SSAValue | int] | None:
    """Returns None unless each index is a constant or one value."""
    if len(values) != map.num_dims + map.num_symbols:
        return None
    if (known := known_integers(values)) is not None:
        try:
            return list(map.eval(known[: map.num_dims], known[map.num_dims :]))
        except ZeroDivisionError:
            return None
    indices: list[SSAValue | int] = []
    for result in map.results:
        match result:
            case AffineConstantExpr(value):
                indices.append(value)
            case AffineDimExpr(position):
                indices.append(values[position])
            case AffineSymExpr(position):
                indices.append(values[map.num_dims + position])
            case _:
                return None
    return indices
