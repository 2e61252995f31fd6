"""Which of the objects that a function hands to its callers are sure to die in one of them."""

from collections.abc import Iterator, Mapping

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import EVERY_HELD, RETURNED, THROWN, WORLD, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.support.graphs import post_order, union

_Output = tuple[Callee, Node]
_OUTPUTS = (RETURNED, *EVERY_HELD)


def dying_in_callers(analysed: Mapping[FuncOp, FunctionEscapes]) -> dict[FuncOp, ObjectSet]:
    """The nodes of each function that outlast it, and that a caller's zone could take."""
    sources: dict[_Output, list[_Output]] = {}
    lost: list[_Output] = [(f, name) for f in analysed if is_public(f) for name in _OUTPUTS]
    called = set[Callee]()
    for function, escapes in analysed.items():
        points_to = escapes.points_to
        called.update(points_to.called)
        for call, bindings in points_to.bindings.items():
            for node in points_to.members(points_to.made.get(call, NO_OBJECTS)):
                outputs = [(binding.callee, node._replace(op=None)) for binding in bindings]
                name = image(points_to, node)
                if name in (WORLD, THROWN) or call in points_to.opaque:
                    lost += outputs
                elif name is not None:
                    sources.setdefault((function, name), []).extend(outputs)
    for targets in [callee for callee in called if isinstance(callee, Targets)]:
        called.update(targets.functions)
        for name in _OUTPUTS:
            sources[targets, name] = [(function, name) for function in targets.functions]
    escaping = set(post_order(lost, lambda output: sources.get(output, ())))

    def dying(function: FuncOp) -> Iterator[ObjectSet]:
        points_to = analysed[function].points_to
        for node in points_to.members(points_to.outlasting if function in called else NO_OBJECTS):
            name = image(points_to, node)
            if name in _OUTPUTS and (function, name) not in escaping:
                yield points_to.set_of(node)

    return {function: union(dying(function)) for function in analysed}
