"""Lowers `scf`, scopes and guards to `cf`.

    obj.guard %ok else {              cf.cond_br %ok, ^rest, ^exit
      obj.exit %v : i64       =>    ^exit:
    }                                 obj.cold
    ...                               func.return %v : i64
                                    ^rest:
                                      ...

Blocks are visited outside in, and each is cut from its end, so an op moves at most once. The
regions of other ops may have to stay one block, so what is in them is left alone. No exit crosses
such a region.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.editing import replace, replace_uses, split_after
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics.arith import as_unsigned, wrap
from xdsl_escape.semantics.constants import integer_op
from xdsl_escape.support.attributes import BAD_STEP, is_unsigned

_ScfOp = scf.IfOp | scf.ForOp | scf.WhileOp | scf.IndexSwitchOp | scf.ExecuteRegionOp
_Structured = _ScfOp | obj.ScopeOp | obj.GuardOp


def flatten_scope(scope: obj.ScopeOp) -> None:
    """Turns a scope, and all within it, into blocks of the region around it."""
    rest = split_after(scope)
    replace_uses(dict(zip(scope.results, rest.args, strict=True)))
    flatten(scope.body, rest)
    entry = scope.body.blocks[0]
    scope.body.move_blocks_before(rest)
    _end_with(scope, cf.BranchOp(entry))


def flatten(body: Region, end: Block | None = None) -> None:
    """Turns a region into a graph of blocks. Its exits go to `end`, or else return."""
    # Where an exit in each block leads, if not to the end.
    exits_to: dict[Block, Block | None] = {}
    block = body.first_block
    while block is not None:
        scope_end = exits_to.get(block, end)
        if isinstance(exit := block.last_op, obj.ExitOp):
            values = exit.arguments
            replace(exit, cf.BranchOp(scope_end, *values) if scope_end else func.ReturnOp(*values))
        for op in [op for op in reversed(block.ops) if isinstance(op, _Structured)]:
            rest = split_after(op)
            replace_uses(dict(zip(op.results, rest.args, strict=True)))
            exits_to[rest] = scope_end
            for region in op.regions:
                for inner in region.blocks:
                    exits_to[inner] = rest if isinstance(op, obj.ScopeOp) else scope_end
            entering = _connect(op, rest)
            for region in op.regions:
                region.move_blocks_before(rest)
            _end_with(op, *entering)
        block = block.next_block


def _connect(op: _Structured, rest: Block) -> Sequence[Operation]:
    """Makes the regions of `op` lead on to `rest`, and returns the ops that enter them."""
    match op:
        case scf.IfOp():
            then, otherwise = (_yield_to(rest, region) for region in op.regions)
            return [cf.ConditionalBranchOp(op.cond, then, (), otherwise, ())]
        case scf.ForOp():
            return [*_check_step(op), cf.BranchOp(_connect_for(op, rest), op.lb, *op.iter_args)]
        case scf.WhileOp():
            return [cf.BranchOp(_connect_while(op, rest), *op.arguments)]
        case scf.IndexSwitchOp():
            return _connect_switch(op, rest)
        case scf.ExecuteRegionOp():
            return [cf.BranchOp(_yield_to(rest, op.region))]
        case obj.ScopeOp():
            return [cf.BranchOp(op.body.blocks[0])]
        case obj.GuardOp():
            exit = op.body.blocks[0]
            first = exit.first_op
            assert first is not None
            exit.insert_op_before(obj.ColdOp(), first)
            return [cf.ConditionalBranchOp(op.condition, rest, (), exit, ())]


def _known_bound(loop: scf.ForOp, value: SSAValue) -> int | None:
    """Returns a constant bound or step, signed or unsigned as the loop takes it."""
    known = known_integer(value)
    return as_unsigned(known, value.type) if known is not None and is_unsigned(loop) else known


def _is_below(loop: scf.ForOp, lhs: SSAValue, rhs: SSAValue) -> arith.CmpiOp:
    return arith.CmpiOp(lhs, rhs, "ult" if is_unsigned(loop) else "slt")


def _check_step(op: scf.ForOp) -> Sequence[Operation]:
    if (_known_bound(op, op.step) or 0) > 0:
        return []
    zero = integer_op(0, op.step.type)
    advances = _is_below(op, zero.results[0], op.step)
    is_empty = arith.CmpiOp(op.lb, op.ub, "uge" if is_unsigned(op) else "sge")
    is_valid = arith.OrIOp(advances, is_empty)
    return [zero, advances, is_empty, is_valid, cf.AssertOp(is_valid, BAD_STEP)]


def _may_wrap(op: scf.ForOp) -> bool:
    """Returns whether the last step may overflow, and come round to below the upper bound."""
    step, upper = _known_bound(op, op.step), _known_bound(op, op.ub)
    if step is None or upper is None:
        return step != 1
    furthest = upper - 1 + step
    return furthest != (as_unsigned if is_unsigned(op) else wrap)(furthest, op.ub.type)


def _connect_for(op: scf.ForOp, rest: Block) -> Block:
    body = op.body.block
    header = Block(arg_types=body.arg_types)
    replace_uses(dict(zip(body.args, header.args, strict=True)))
    for argument in reversed(body.args):
        body.erase_arg(argument)
    induction, *carried = header.args

    def repeat(end: Operation) -> Sequence[Operation]:
        stepped = arith.AddiOp(induction, op.step)
        following = [stepped.result, *end.operands]
        if not _may_wrap(op):
            return [stepped, cf.BranchOp(header, *following)]
        # LLVM folds this test where it knows the bound's range, as it does for a length.
        has_risen = _is_below(op, induction, stepped.result)
        branch = cf.ConditionalBranchOp(has_risen, header, following, rest, end.operands)
        return [stepped, has_risen, branch]

    _replace_ends(op.body, scf.YieldOp, repeat)
    in_range = _is_below(op, induction, op.ub)
    branch = cf.ConditionalBranchOp(in_range, body, (), rest, carried)
    in_range.location = branch.location = op.location
    header.add_ops([in_range, branch])
    op.body.insert_block_before(header, body)
    return header


def _connect_while(op: scf.WhileOp, rest: Block) -> Block:
    before = op.before_region.blocks[0]
    after = _yield_to(before, op.after_region)

    def decide(end: Operation) -> Sequence[Operation]:
        condition, *values = end.operands
        return [cf.ConditionalBranchOp(condition, after, values, rest, values)]

    _replace_ends(op.before_region, scf.ConditionOp, decide)
    return before


def _connect_switch(op: scf.IndexSwitchOp, rest: Block) -> Sequence[Operation]:
    default, *cases = (_yield_to(rest, region) for region in op.regions)
    if not cases:
        return [cf.BranchOp(default)]
    flag = arith.IndexCastOp(op.arg, i64)
    type = VectorType(i64, [len(cases)])
    values = DenseIntOrFPElementsAttr.from_list(type, op.cases.get_values())
    return [flag, cf.SwitchOp(flag, default, (), values, cases, [()] * len(cases))]


def _yield_to(target: Block, region: Region) -> Block:
    """Turns the yields of `region` into branches, and returns the block where it starts."""
    _replace_ends(region, scf.YieldOp, lambda end: [cf.BranchOp(target, *end.operands)])
    return target if region.first_block is None else region.first_block


def _replace_ends(
    region: Region, kind: type[Operation], replacement: Callable[[Operation], Sequence[Operation]]
) -> None:
    for block in region.blocks:
        if isinstance(end := block.last_op, kind):
            _end_with(end, *replacement(end))


def _end_with(last: Operation, *replacement: Operation) -> None:
    block = last.parent_block()
    assert block is not None
    block.erase_op(last)
    for op in replacement:
        op.location = last.location
        block.add_op(op)
