"""Says which values from a marked source can reach a marked sink: `python examples/taint FILE`.

A function is marked by `taint.source`, `taint.sink` or `taint.sanitiser`. What is computed from a
tainted value is tainted, and so are the results of a declared function that is given one. A branch
on a tainted value taints nothing. The exit status is 1 if anything is found.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.parser import Parser
from xdsl.universe import Universe

from xdsl_escape.analysis.escape import ValueFlow
from xdsl_escape.dialects import obj


def flows(module: ModuleOp) -> Iterator[tuple[Operation, Operation]]:
    """Yields each call of a source, with each call of a sink that its results may reach."""
    flow = ValueFlow(module)

    def calls(op: Operation, mark: str) -> list[bool]:
        return [f"taint.{mark}" in callee.attributes for callee in flow.callees(op)]

    def is_cleaned(value: SSAValue) -> bool:
        return isinstance(op := value.owner, Operation) and set(calls(op, "sanitiser")) == {True}

    def computes(op: Operation) -> bool:
        """Returns whether its results come from what it is given, in a way that is not followed."""
        if callees := flow.callees(op):
            return any(callee.is_declaration for callee in callees)
        return not op.regions and not isinstance(op, obj.MaterializeOp | obj.MaterializeArrayOp)

    for source in (op for op in module.walk() if any(calls(op, "source"))):
        tainted, sinks = list[SSAValue](source.results), dict[Operation, None]()
        seen = set(tainted)
        for value in tainted:
            users = [*(use.operation for use in value.uses), *flow.readers(value)]
            sinks |= dict.fromkeys(op for op in users if any(calls(op, "sink")))
            computed = (result for op in users if computes(op) for result in op.results)
            for other in (*flow.copies(value), *computed):
                if other not in seen and not is_cleaned(other):
                    seen.add(other)
                    tainted.append(other)
        yield from ((source, sink) for sink in sinks)


def describe(call: Operation) -> str:
    function = call
    while not isinstance(function, FuncOp):
        function = function.parent_op()
    name = call.properties.get("callee") or call.properties["method"]
    return f"{name} in @{function.sym_name.data}"


def main(path: Path) -> int:
    context = Context()
    for name, load in Universe.get_multiverse().all_dialects.items():
        context.register_dialect(name, load)
    module = Parser(context, path.read_text(encoding="utf-8"), str(path)).parse_module()
    module.verify()
    found = sorted(f"{describe(source)} reaches {describe(sink)}" for source, sink in flows(module))
    print("\n".join(found) or "nothing is tainted")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
