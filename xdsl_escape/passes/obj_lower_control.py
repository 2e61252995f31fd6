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
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, cf, func, llvm, scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp, VectorType, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from xdsl_escape.dialects import obj


@dataclass(frozen=True)
class ObjLowerControlPass(ModulePass):
    """Lowers `scf`, scopes and guards to `cf`."""

    name = "obj-lower-control"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        modules = [op]
        while modules:
            for member in modules.pop().ops:
                if isinstance(member, ModuleOp):
                    modules.append(member)
                elif isinstance(member, func.FuncOp | llvm.FuncOp):
                    flatten(member.body)


_Structured = (
    scf.IfOp
    | scf.ForOp
    | scf.WhileOp
    | scf.IndexSwitchOp
    | scf.ExecuteRegionOp
    | obj.ScopeOp
    | obj.GuardOp
)


def flatten(body: Region) -> None:
    """Turns the body of a function into a graph of blocks."""
    # Where an exit in each block leads. From the others it leaves the function.
    exits_to: dict[Block, Block | None] = {}
    block = body.first_block
    while block is not None:
        scope_end = exits_to.get(block)
        if isinstance(exit := block.last_op, obj.ExitOp):
            _end_with(exit, _leave(scope_end, exit.arguments))
        for op in [op for op in reversed(block.ops) if isinstance(op, _Structured)]:
            rest = _split_after(op, block, body)
            exits_to[rest] = scope_end
            for region in op.regions:
                for inner in region.blocks:
                    exits_to[inner] = rest if isinstance(op, obj.ScopeOp) else scope_end
            entering = _connect(op, rest)
            for region in op.regions:
                region.move_blocks_before(rest)
            _end_with(op, *entering)
        block = block.next_block


def _leave(scope_end: Block | None, values: Sequence[SSAValue]) -> Operation:
    return func.ReturnOp(*values) if scope_end is None else cf.BranchOp(scope_end, *values)


def _split_after(op: Operation, block: Block, body: Region) -> Block:
    """Moves what follows `op` to a new block, whose arguments replace its results."""
    # `Block.split_before` takes time in the number of blocks.
    rest = Block(arg_types=op.result_types)
    body.insert_block_after(rest, block)
    while (following := op.next_op) is not None:
        rest.add_op(block.detach_op(following))
    _rename(op.results, rest.args)
    return rest


def _connect(op: _Structured, rest: Block) -> Sequence[Operation]:
    """Makes the regions of `op` lead on to `rest`, and gives the ops that enter them."""
    match op:
        case scf.IfOp():
            then, otherwise = (_yield_to(rest, region) for region in op.regions)
            return [cf.ConditionalBranchOp(op.cond, then, (), otherwise, ())]
        case scf.ForOp():
            return [cf.BranchOp(_connect_for(op, rest), op.lb, *op.iter_args)]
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


def _connect_for(op: scf.ForOp, rest: Block) -> Block:
    body = op.body.block
    header = Block(arg_types=body.arg_types)
    _rename(body.args, header.args)
    for argument in reversed(body.args):
        body.erase_arg(argument)
    induction, *carried = header.args

    def repeat(end: Operation) -> Sequence[Operation]:
        stepped = arith.AddiOp(induction, op.step)
        return [stepped, cf.BranchOp(header, stepped, *end.operands)]

    _replace_ends(op.body, scf.YieldOp, repeat)
    in_range = arith.CmpiOp(induction, op.ub, "slt")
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
    values = DenseIntOrFPElementsAttr.from_list(
        VectorType(i64, [len(cases)]), op.cases.get_values()
    )
    return [flag, cf.SwitchOp(flag, default, (), values, cases, [()] * len(cases))]


def _yield_to(target: Block, region: Region) -> Block:
    """Turns the yields of `region` into branches, and gives the block where it starts."""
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


def _rename(old_values: Sequence[SSAValue], new_values: Sequence[SSAValue]) -> None:
    for old, new in zip(old_values, new_values, strict=True):
        new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
