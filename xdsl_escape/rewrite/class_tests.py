"""Folds the class tests whose answer the class flow gives.

obj.instance_of %r, @Shape      =>      false                   if no shape gets here
                                =>      %r is not null          if nothing else does
"""

from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.class_flow import ClassFlow
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.builder import inserting_before


def fold_class_tests(analyses: Analyses, flow: ClassFlow) -> bool:
    """Returns whether anything changed."""
    changed = False
    for function in analyses.functions:
        tests = (op for op in analyses.inventory.of(function).ops if type(op) is obj.InstanceOfOp)
        answers = {op: answer for op in tests if (answer := flow.answer_to(op)) is not None}
        for op, answer in answers.items():
            with inserting_before(op) as builder:
                result = builder.is_present(op.object) if answer else builder.boolean(False)
                op.result.replace_all_uses_with(result)
            Rewriter.erase_op(op)
        for root in analyses.inventory.of(function).roots if answers else ():
            analyses.note_edit(root)
            changed = True
    return changed
