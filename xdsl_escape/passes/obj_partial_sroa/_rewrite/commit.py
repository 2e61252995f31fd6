"""Applies a draft. Once it has begun, it always finishes."""

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.dead_code import find_dead_code
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_partial_sroa._rewrite.draft import Draft, EdgeEdit, OpEdit
from xdsl_escape.rewrite.checks import leave_checks
from xdsl_escape.rewrite.editing import erase, erase_unreachable_blocks, replace_uses
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.registry import describe
from xdsl_escape.support.graphs import nested_ops


def commit(draft: Draft) -> None:
    erase_unreachable_blocks(draft.graph)
    for op_edit in draft.op_edits:
        _edit_op(op_edit)
    for edge_edit in draft.edge_edits:
        edit_edge(edge_edit)
    replace_uses(draft.replacements)
    erase((edit.op for edit in draft.op_edits if edit.operands is None), draft.plan.dropped)
    finish(draft)


def finish(draft: Draft) -> None:
    """Gives the new code, once it is in place, its SSA values, recipes and constants."""
    root = draft.graph.root
    parameters = draft.variables.resolve()
    may_have_waste = any(op.results and not isinstance(op, func.CallOp) for op in draft.made)
    draft.recipes.finish(draft.constants, draft.made)
    assert root.first_block is not None
    assert root.parent is not None
    constants = draft.constants.place(InsertPoint.at_start(root.first_block), root.parent.location)
    if may_have_waste:
        _remove_waste(draft, {*draft.made, *constants, *parameters})


def _edit_op(edit: OpEdit) -> None:
    Rewriter.insert_op(edit.before.ops, InsertPoint.before(edit.op))
    if edit.operands:
        # An op with no model uses all that its regions take from outside.
        has_model = isinstance(describe(edit.op), RunsRegions)
        for user in [edit.op] if has_model else nested_ops(edit.op):
            if any(operand in edit.operands for operand in user.operands):
                user.operands = [edit.operands.get(operand, operand) for operand in user.operands]


def edit_edge(edit: EdgeEdit) -> None:
    sender = edit.edge.sender
    if edit.builder.ops:
        point = InsertPoint.before(sender.op) if edit.builder.is_speculatable else sender.open()
        Rewriter.insert_op(edit.builder.ops, point)
    if edit.sent:
        sender.send([edit.sent.get(i, value) for i, value in enumerate(sender.values)])


def _remove_waste(draft: Draft, made: set[Operation | SSAValue]) -> None:
    """Erases the updates of variables that nothing reads. The user's own dead code stays."""
    made.update(result for op in draft.made for result in op.results)
    dead = find_dead_code(FlowGraph(draft.graph.root), made.__contains__)
    leave_checks(dead.doubts)
    erase(dead.ops, dead.parameters)
    for op in draft.made:
        if isinstance(op, scf.IfOp) and op.parent is not None and not op.results:
            otherwise = op.false_region.block
            if otherwise.first_op is otherwise.last_op:
                op.false_region.erase_block(otherwise)
