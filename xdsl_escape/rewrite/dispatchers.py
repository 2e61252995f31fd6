"""Gives an invoke with several targets one callee, which a pass can then copy.

    %r = obj.invoke "eval"(%node)      =>      %r = func.call @eval.dispatch(%node)

The new function tests the class and calls the method, as the lowering of the invoke would. Each
caller checks its own receiver, so that an error has the position of its invoke.
"""

from collections.abc import Callable, Iterator
from typing import cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.dispatch import Dispatch, among
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.rewrite.budget import GrowthBudget
from xdsl_escape.rewrite.builder import inserting
from xdsl_escape.rewrite.control import flatten
from xdsl_escape.rewrite.dispatch import emit_class_tests, redirect
from xdsl_escape.rewrite.editing import erase_unreachable_blocks, replace
from xdsl_escape.rewrite.functions import Cloner
from xdsl_escape.support.graphs import post_order
from xdsl_escape.support.source_frames import forwarding

_Choice = tuple[str, frozenset[FuncOp]]


def add_dispatchers(
    analyses: Analyses,
    gains: Callable[[FunctionEscapes, obj.InvokeOp, frozenset[FuncOp]], bool],
    max_growth: int,
) -> bool:
    """Redirects the invokes that `gains` picks, and returns whether there were any.

    All invokes of a method that choose among the same functions go with the one that gains. So do
    those within its targets, or a method that hands on another's result would stand in the way.
    """
    program, edits = analyses.program, analyses.edits
    groups: dict[_Choice, list[obj.InvokeOp]] = {}
    within: dict[tuple[str, Operation | None], list[_Choice]] = {}
    gaining: dict[_Choice, None] = {}
    for escapes, invoke, targets in _invokes(analyses):
        choice = invoke.method.data, targets
        groups.setdefault(choice, []).append(invoke)
        within.setdefault((choice[0], escapes.points_to.graph.root.parent), []).append(choice)
        if len(targets) > 1 and choice not in gaining and gains(escapes, invoke, targets):
            gaining[choice] = None
    if not gaining:
        return False

    def below(choice: _Choice) -> Iterator[_Choice]:
        method, targets = choice
        in_order = sorted(targets, key=lambda target: target.sym_name.data)
        return (inner for target in in_order for inner in within.get((method, target), ()))

    names, budget = Cloner(analyses), GrowthBudget.of_module(analyses, max_growth)
    for method, targets in post_order(gaining, below):
        first, *_ = invokes = groups[method, targets]
        dispatch = among((program.calls.targets(invoke, method) for invoke in invokes), targets)
        if len(targets) == 1:
            (callee,) = targets
        elif budget.affords(size := 2 * dispatch.tests + 2 * len(targets) + 1):
            budget.spent += size
            callee = define_dispatcher(analyses, names, first, dispatch)
        else:
            continue
        for invoke in invokes:
            analyses.note_edit_at(invoke)
            redirect(program.calls, invoke, callee)
    return analyses.edits > edits


def _invokes(
    analyses: Analyses,
) -> Iterator[tuple[FunctionEscapes, obj.InvokeOp, frozenset[FuncOp]]]:
    """Those with targets, none of them unknown code. A wide set is built once for all."""
    known: dict[tuple[Callee, ...], frozenset[FuncOp]] = {}
    for escapes in filter(None, map(analyses.program.of, reversed(analyses.roots))):
        points_to = escapes.points_to
        for op, bindings in points_to.bindings.items():
            if isinstance(op, obj.InvokeOp) and bindings and op not in points_to.opaque:
                if (key := tuple(binding.callee for binding in bindings)) not in known:
                    known[key] = frozenset(points_to.callees(op))
                yield escapes, op, known[key]


def define_dispatcher(
    analyses: Analyses, names: Cloner, invoke: obj.InvokeOp, dispatch: Dispatch
) -> FuncOp:
    """Returns the new function. It takes the arguments of the target that takes the most."""
    assert dispatch.otherwise is not None
    targets = [dispatch.otherwise, *(target for target, _ in dispatch.tested)]
    type = max((target.function_type for target in targets), key=lambda type: len(type.inputs))
    function = FuncOp(names.new_name(f"{invoke.method.data}.dispatch"), type, visibility="private")
    function.location = forwarding(invoke.location)
    if (hint := dispatch.otherwise.attributes.get(THROWS)) is not None:
        function.attributes[THROWS] = hint
    with inserting(InsertPoint.at_end(function.body.block), function.location) as builder:
        untested = builder.nested()
        callee = SymbolRefAttr(dispatch.otherwise.sym_name)
        arguments = function.args[: len(dispatch.otherwise.args)]
        last = untested.insert(CallOp(callee, arguments, invoke.result_types))
        results = emit_class_tests(builder, dispatch, function.args, untested, last)
        builder.insert(ReturnOp(*results))
    # Regions would nest as deep as there are targets, and would merge all their results.
    flatten(function.body)
    for call in (op for op in builder.made if isinstance(op, CallOp) and op.next_op):
        replace(cast(Operation, call.next_op), ReturnOp(*call.results))
    erase_unreachable_blocks(FlowGraph(function.body))
    Rewriter.insert_op(function, InsertPoint.after(dispatch.otherwise))
    remember(function)
    analyses.note_edit(function.body)
    return function
