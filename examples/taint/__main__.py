"""Says which values from a marked source can reach a marked sink: `python examples/taint FILE`.

A function is marked by `taint.source`, `taint.sink` or `taint.sanitiser`. What is computed from a
tainted value is tainted. So are the results of a source, or of a declared function that is given
a tainted value, and the objects that either is given. A branch on a tainted value taints nothing.
The exit status is 1 if anything is found.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.parser import Parser
from xdsl.universe import Universe

from xdsl_escape.analysis.escape import ValueFlow
from xdsl_escape.dialects import obj


def flows(module: ModuleOp) -> Iterator[tuple[Operation, Operation]]:
    """Yields each call of a source, with each call of a sink that what it gives may reach."""
    flow = ValueFlow(module)

    def calls(op: Operation, mark: str) -> list[bool]:
        return [f"taint.{mark}" in callee.attributes for callee in flow.callees(op)]

    def is_cleaned(value: SSAValue) -> bool:
        return isinstance(op := value.owner, Operation) and set(calls(op, "sanitiser")) == {True}

    def filled(values: Sequence[SSAValue]) -> list[SSAValue]:
        """Returns the references among them with their allocations, from which all aliases come."""
        references = list(filter(is_reference, values))
        sites = (site for one in references for site in flow.sites(one) if site is not None)
        return [*references, *(site.results[0] for site in sites)]

    def computed(op: Operation, value: SSAValue) -> Sequence[SSAValue]:
        """Returns what the op makes of a value that it uses or reads, other than copies."""
        if callees := flow.callees(op):
            if not any(callee.is_declaration for callee in callees):
                return ()
            only_reads = all(calls(op, "sink")) or all(calls(op, "sanitiser"))
            return op.results if only_reads else [*op.results, *filled(op.operands)]
        if isinstance(op, obj.CopyElementsOp):
            return filled([op.target]) if value is op.source else ()
        if isinstance(op, memref.CopyOp):
            return filled([op.destination]) if value is op.source else ()
        if isinstance(op, scf.ForOp):
            return op.body.block.args[:1] if value in (op.lb, op.step) else ()
        if op.dialect_name() == "linalg":
            return [*op.results, *(arg for body in op.regions for arg in body.block.args)]
        is_stored = isinstance(op, obj.MaterializeOp | obj.MaterializeArrayOp)
        return () if op.regions or is_stored else op.results

    sinks_given = defaultdict[Operation | None, list[Operation]](list)
    for sink in (op for op in module.walk() if any(calls(op, "sink"))):
        objects = filter(is_reference, sink.operands)
        for site in (site for one in objects for site in flow.sites(one)):
            sinks_given[site].append(sink)

    for source in (op for op in module.walk() if any(calls(op, "source"))):
        tainted, sinks = [*source.results, *filled(source.operands)], dict[Operation, None]()
        seen = set(tainted)
        for value in tainted:
            users = [*(use.operation for use in value.uses), *flow.readers(value)]
            sinks |= dict.fromkeys(op for op in users if any(calls(op, "sink")))
            sinks |= dict.fromkeys(op for site in flow.holders(value) for op in sinks_given[site])
            for other in (*flow.copies(value), *(v for op in users for v in computed(op, value))):
                if other not in seen and not is_cleaned(other):
                    seen.add(other)
                    tainted.append(other)
        yield from ((source, sink) for sink in sinks)


def is_reference(value: SSAValue) -> bool:
    return value.type == obj.ref or isinstance(value.type, MemRefType)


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
