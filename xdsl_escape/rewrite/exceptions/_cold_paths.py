"""Marks as cold the blocks that must end in a throw, and those that run only after one.

%r, %e = obj.catch ...
%none = obj.same %e, %null
cf.cond_br %none, ^next, ^handler            ^handler is cold, unless other edges lead there
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from xdsl.dialects import arith, cf, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.dialects import obj
from xdsl_escape.semantics.conditions import NotNull, condition_for, facts_from


def mark_handlers_cold(catches: Iterable[obj.CatchOp]) -> None:
    entering = Counter[Block]()
    for catch in catches:
        for branch in dict.fromkeys(_branches_on(catch.exception)):
            arms = [*branch.successors, *(block for r in branch.regions for block in r.blocks)]
            for arm in arms:
                test = condition_for(branch, arm)
                if test is not None and NotNull(catch.exception) in facts_from(*test):
                    entering[arm] += 1
    for block, edges in entering.items():
        if edges >= len(block.predecessors()):
            _mark_cold(block)


def mark_throwing_paths_cold(throws: Iterable[obj.ThrowOp]) -> None:
    """Marks each throw, and where the way to it begins, as when a message is built for it."""
    ends = [block for op in throws if (block := op.parent) is not None and _is_a_side_path(block)]
    doomed = dict.fromkeys(ends)
    pending = list(ends)
    for block in pending:
        for before in block.predecessors():
            end = before.last_op
            assert end is not None
            is_new = before not in doomed and _is_a_side_path(before)
            if is_new and all(successor in doomed for successor in end.successors):
                doomed[before] = None
                pending.append(before)
    starts = (block for block in doomed if not all(map(doomed.__contains__, block.predecessors())))
    for block in (*ends, *starts):
        _mark_cold(block)


def _is_a_side_path(block: Block) -> bool:
    """Returns whether the block may be skipped, needs a mark, and has no loop of its own."""
    owner = block.parent_op()
    is_first = block.prev_block is None and not isinstance(owner, scf.ExecuteRegionOp)
    return not (is_first or isinstance(owner, obj.GuardOp) or any(map(_may_loop, block.ops)))


def _may_loop(op: Operation) -> bool:
    if isinstance(op, obj.CatchOp) and op.body.first_block is op.body.last_block:
        return any(map(_may_loop, op.body.ops))
    return bool(op.regions) and not isinstance(op, obj.GuardOp)


def _mark_cold(block: Block) -> None:
    first = block.first_op
    assert first is not None
    if not isinstance(first, obj.ColdOp):
        Rewriter.insert_op(cold := obj.ColdOp(), InsertPoint.at_start(block))
        cold.location = first.location


def _branches_on(exception: SSAValue) -> Iterator[Operation]:
    pending = [use.operation for use in exception.uses]
    while pending:
        op = pending.pop()
        if isinstance(op, cf.ConditionalBranchOp | scf.IfOp):
            yield op
        elif isinstance(op, obj.SameOp | obj.InstanceOfOp | arith.XOrIOp):
            pending += (use.operation for use in op.result.uses)
