"""Sends a cold path that brings an object straight past the null test where it joins the others.

    %v, %e = obj.scope {
      obj.guard %c else { obj.exit %zero, %new }          obj.guard %c else { obj.exit %new }
      obj.exit %x, %null                           =>     use(%x)
    }
    %ok = obj.same %e, %null
    obj.guard %ok else { obj.exit %e }
    use(%v)

That is what an inlined throw looks like. Once it is threaded, the normal path never meets what the
throw has made or let escape. The test stays for any other path, and the sweep folds it if all bring
null. A `cf.cond_br` is threaded likewise, but no loop header is, as that would add a second entry.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, cf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.doubts import unproved
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.control import flatten_scope
from xdsl_escape.rewrite.scopes import open_scope
from xdsl_escape.rewrite.simplify._relays import Parameter, bypass_relays
from xdsl_escape.semantics.conditions import NotNull, facts_from
from xdsl_escape.semantics.exits import exits_of
from xdsl_escape.semantics.requirements import Present
from xdsl_escape.support.graphs import nested_ops

# Each threaded path gets a copy of the guard's region, which may be larger if there is one path.
_MOST_COPIED_OPS, _MOST_OPS_FOR_ONE_PATH = 4, 32


class _NullTest(NamedTuple):
    """A junction whose first act is to branch on whether a parameter is null."""

    junction: Junction
    parameters: Sequence[SSAValue]
    position: int
    constants: Sequence[Operation]
    branch: obj.GuardOp | cf.ConditionalBranchOp
    holds_for_null: bool


def thread_null_tests(graph: FlowGraph) -> bool:
    """Returns whether anything changed, in which case the graph is out of date."""
    tests = list(filter(None, (_null_test_at(junction) for junction in graph.junctions)))
    if bypass_relays(graph, (Parameter(test.junction, test.position) for test in tests)):
        return True
    asked: dict[Operation, list[Present]] = {
        edge.sender.op: [Present(edge.sender.values[test.position])]
        for test in tests
        for edge in test.junction.edges
        if edge.source.cold and isinstance(edge.sender.op, obj.ExitOp | cf.BranchOp)
    }
    if not asked:
        return False
    doubts = unproved(graph, asked)
    threader = _Threader(graph, {(op, asked[op][0].reference) for op in asked if op not in doubts})
    return threader.run(sorted(tests, key=lambda test: test.junction.segments[0].index))


def _null_test_at(junction: Junction) -> _NullTest | None:
    if junction.opaque or junction.is_loop_header or len(junction.edges) < 2:
        return None
    if junction.owner is not None and not isinstance(junction.owner, obj.ScopeOp):
        return None
    ops, constants = junction.segments[0].ops, list[Operation]()
    for op in ops:
        if isinstance(op, arith.ConstantOp | obj.NullOp):
            constants.append(op)
        elif not (isinstance(op, obj.SameOp | arith.XOrIOp) and op.result.has_one_use()):
            break
    else:
        return None
    if not isinstance(op, obj.GuardOp | cf.ConditionalBranchOp):
        return None
    # Only the test may be skipped: `same`, or the negation of one.
    test = op.operands[0].owner
    steps = [test, test.lhs.owner] if isinstance(test, arith.XOrIOp) else [test]
    if not isinstance(steps[-1], obj.SameOp) or {*ops[: ops.index(op)]} != {*constants, *steps}:
        return None
    parameters, holds_for_null = tuple(junction.parameters), len(steps) == 1
    for fact in facts_from(op.operands[0], not holds_for_null):
        if isinstance(fact, NotNull) and fact.reference in parameters:
            position = parameters.index(fact.reference)
            return _NullTest(junction, parameters, position, constants, op, holds_for_null)
    return None


class _Threader:
    """It threads inner junctions first, and finds their edges afresh, as the graph grows stale."""

    def __init__(self, graph: FlowGraph, objects: set[tuple[Operation, SSAValue]]):
        self._graph = graph
        self._objects = objects
        """Each exit or branch with a value that it sends and that is never null there."""

    def run(self, tests: Sequence[_NullTest]) -> bool:
        changed = False
        # Dominance is needed only for branches, and must be asked before any block is added.
        branches = [test for test in tests if isinstance(test.branch, cf.ConditionalBranchOp)]
        uses = {test.junction: self._uses_by_arm(test) for test in branches}
        for test in tests:
            if isinstance(test.branch, obj.GuardOp):
                changed |= test.holds_for_null and self._copy_guard(test, test.branch)
        # Any other edit may have copied a use, so these wait for the next graph.
        for test in () if changed else branches:
            by_arm = uses[test.junction]
            if by_arm is not None and test.junction.owner is None and self._split(test)[0]:
                self._bypass_branch(test, by_arm)
                changed = True
        for test in () if changed else branches:
            scope = test.junction.owner
            is_wanted = uses[test.junction] is not None and self._split(test)[0]
            if isinstance(scope, obj.ScopeOp) and is_wanted:
                flatten_scope(scope)
                changed = True
        return changed

    def _split(self, test: _NullTest) -> tuple[list[Operation], list[Operation]]:
        """Returns the ops that send an object to the junction, and the other ops that go there."""
        owner = test.junction.receivers[0].owner
        senders = [u.operation for u in owner.uses] if isinstance(owner, Block) else exits_of(owner)
        sure: list[Operation] = [
            op
            for op in senders
            if isinstance(op, obj.ExitOp | cf.BranchOp)
            and (op, op.operands[test.position]) in self._objects
        ]
        return sure, [op for op in senders if op not in sure]

    def _hoist_constants(self, test: _NullTest) -> None:
        for op in test.constants:
            op.detach()
        Rewriter.insert_op(test.constants, InsertPoint.at_start(self._graph.segments[0].block))

    def _copy_guard(self, test: _NullTest, guard: obj.GuardOp) -> bool:
        (sure, others), scope = self._split(test), test.junction.owner
        block = guard.body.blocks[0]
        most = _MOST_OPS_FOR_ONE_PATH if len(sure) == 1 else _MOST_COPIED_OPS
        if not (sure and others) or block.next_block or len(list(nested_ops(guard))) > most + 1:
            return False
        # The copies must leave what the guard leaves, so the scope has to go.
        if scope is not None and any(exit.parent_op() is not scope for exit in others):
            return False
        self._hoist_constants(test)
        for sender in sure:
            values = dict(zip(test.parameters, sender.operands, strict=True))
            copies = [op.clone(values) for op in block.ops]
            Rewriter.insert_op(copies, InsertPoint.before(sender))
            self._objects.add((copies[-1], sender.operands[test.position]))
            Rewriter.erase_op(sender)
        if isinstance(scope, obj.ScopeOp):
            open_scope(scope, others)
        return True

    def _uses_by_arm(self, test: _NullTest) -> list[list[Operation]] | None:
        """Returns the users of the parameters in each arm, or None if one lies past both."""
        graph, (own,) = self._graph, test.junction.segments
        arms = [edge.target for edge in own.edges]
        by_arm: list[list[Operation]] = [[] for _ in arms]
        for user in dict.fromkeys(use.operation for v in test.parameters for use in v.uses):
            if (segment := graph.segment_of.get(user)) is own:
                continue
            for users, arm in zip(by_arm, arms, strict=True):
                is_private = segment is not None and len(arm.edges) == 1
                if segment and is_private and graph.dominators.dominates(arm.segments[0], segment):
                    users.append(user)
                    break
            else:
                return None
        return by_arm

    def _bypass_branch(self, test: _NullTest, by_arm: Sequence[Sequence[Operation]]) -> None:
        """Starts each arm with a block that takes all the parameters, and sends paths there."""
        branch, (sure, others) = test.branch, self._split(test)
        assert isinstance(branch, cf.ConditionalBranchOp)
        self._hoist_constants(test)
        sent = branch.then_arguments, branch.else_arguments
        starts = list(_starts_of_arms(test, sent, by_arm))
        for index, sender in enumerate(edge.sender for edge in test.junction.segments[0].edges):
            sender.send(test.parameters)
            branch.successors[index] = starts[index]
        if_null, if_object = starts if test.holds_for_null else starts[::-1]
        for op in sure:
            op.successors[0] = if_object
        for op in others:
            if isinstance(op, cf.BranchOp) and _is_null(op.operands[test.position]):
                op.successors[0] = if_null


def _starts_of_arms(
    test: _NullTest, sent: Sequence[Sequence[SSAValue]], by_arm: Sequence[Sequence[Operation]]
) -> Iterator[Block]:
    for target, values, users in zip(test.branch.successors, sent, by_arm, strict=True):
        start = Block(arg_types=[value.type for value in test.parameters])
        start.add_op(jump := cf.BranchOp(target, *values))
        jump.location = test.branch.location
        names = dict(zip(test.parameters, start.args, strict=True))
        for old, new in names.items():
            new.name_hint = old.name_hint
        for user in (jump, *users):
            user.operands = [names.get(operand, operand) for operand in user.operands]
        assert target.parent is not None
        target.parent.insert_block_before(start, target)
        yield start


def _is_null(value: SSAValue) -> bool:
    return isinstance(value.owner, obj.NullOp)
