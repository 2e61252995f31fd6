"""Marks handlers as cold: the blocks that run only if some catch has caught something.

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
            mark_cold(block)


def mark_cold(block: Block) -> None:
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
