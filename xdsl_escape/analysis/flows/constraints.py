"""What each kind of op, and each fact about a callee, adds to a function's flows."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue, TypeAttribute
from xdsl.traits import is_side_effect_free
from xdsl.utils.hints import isa

from xdsl_escape.analysis.call_graph import CallGraph, signature_of, uncaptured_arguments
from xdsl_escape.analysis.flow_graph import FlowGraph
from xdsl_escape.analysis.flows.function import Access, FunctionFlows, Store
from xdsl_escape.analysis.flows.nodes import (
    EVERY_EFFECT,
    GLOBALS,
    NULL,
    UNDEFINED,
    VIEW,
    WORLD,
    ZONES,
    Effect,
    Kind,
    Node,
    Wildcard,
    argument,
)
from xdsl_escape.analysis.flows.points_to import Holder, Reason
from xdsl_escape.analysis.flows.summaries import (
    Evidence,
    Link,
    Result,
    ReturnsShape,
    Summary,
    Use,
)
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.constants import is_nothing

_ANY = Wildcard.ANY


def solve_flows(
    graph: FlowGraph, calls: CallGraph, summary_of: Callable[[FuncOp], Summary | None]
) -> FunctionFlows:
    """`summary_of` gives None for a function that is unknown code."""
    return _Constraints(graph, calls, summary_of).solve()


class _Constraints:
    def __init__(
        self, graph: FlowGraph, calls: CallGraph, summary_of: Callable[[FuncOp], Summary | None]
    ):
        self._graph = graph
        self._calls = calls
        self._summary_of = summary_of
        self._flows = FunctionFlows(graph)
        self._points_to = self._flows.points_to
        self._world, self._globals, self._zones = map(
            self._points_to.holder_of, (WORLD, GLOBALS, ZONES)
        )
        self._blocks = {segment.block for segment in graph.segments}

    def solve(self) -> FunctionFlows:
        is_function = isinstance(self._graph.root.parent, FuncOp)
        for value in self._graph.segments[0].block.args:
            self._give([value], argument(value.index) if is_function else WORLD)
        self._connect_junctions()
        for op, meaning in self._graph.meanings.items():
            self._add_op(op, meaning)
        self._points_to.solve()
        return self._flows

    def _holder(self, value: SSAValue) -> Holder:
        if (holder := self._flows.holders.get(value)) is None:
            holder = self._flows.holders[value] = Holder()
            is_own = value.owner in self._graph.meanings or value.owner in self._blocks
            # An op with a model may take a type that we do not follow, such as an unranked memref.
            if not is_own or not is_reference(value.type):
                self._points_to.add(holder, WORLD)
        return holder

    def _flow(self, source: SSAValue, target: SSAValue) -> None:
        if is_reference(target.type):
            self._points_to.connect(self._holder(source), self._holder(target))

    def _connect_junctions(self) -> None:
        for junction in self._graph.junctions:
            for receiver in junction.receivers:
                for edge in junction.edges:
                    for sent, received in zip(edge.sender.values, receiver.values, strict=False):
                        self._flow(sent, received)
                if junction.opaque:
                    self._give(receiver.values, WORLD)

    def _give(self, values: Sequence[SSAValue], node: Node) -> None:
        for value in _references(values):
            self._points_to.add(self._holder(value), node)

    def _access(self, op: Operation, access: Access) -> None:
        self._flows.accesses.setdefault(op, []).append(access)

    def _touch(self, op: Operation, effect: Effect, value: SSAValue, family: Hashable) -> None:
        self._access(op, Access(effect, self._holder(value), family))

    def _store(self, container: Holder, family: Hashable, value: Holder, why: Reason) -> None:
        self._points_to.store(container, family, value, why)
        if family is Wildcard.SHUFFLED:
            container = self._without_world(container)
        self._flows.stores.setdefault(why.op, []).append(Store(container, value))

    def _without_world(self, holder: Holder) -> Holder:
        others = Holder()

        def let_through(node: Node) -> None:
            if node != WORLD:
                self._points_to.select(holder, others, node)

        self._points_to.watch(holder, let_through)
        return others

    def _leak(self, values: Sequence[SSAValue], op: Operation, text: str) -> None:
        for value in _references(values):
            self._store(self._world, _ANY, self._holder(value), Reason(op, text))

    def _make(self, op: Operation, kind: Kind) -> Node:
        node = Node(kind, op)
        self._flows.made[op] = self._flows.made.get(op, 0) | self._points_to.bit(node)
        return node

    def _add_op(self, op: Operation, meaning: v.Meaning | None) -> None:
        match meaning:
            case v.Computes():
                pass
            case v.Allocates() | v.Clones():
                self._allocate(op, meaning)
            case v.Reads():
                self._read(op, meaning)
            case v.Writes(reference, value=value, family=family):
                self._touch(op, Effect.WRITE, reference, family)
                if is_reference(value.type):
                    why = Reason(op, f"stored in {_cells(family)} of {label(reference)}")
                    self._store(self._holder(reference), family, self._holder(value), why)
            case v.CopiesCells(source, target, family=family):
                self._touch(op, Effect.READ, source, family)
                self._touch(op, Effect.WRITE, target, family)
                if _may_hold_references(source, family):
                    self._copy(op, source, family, target)
            case v.ReadsGlobal(name):
                self._access(op, Access(Effect.READ, self._globals, name))
                self._give(op.results, WORLD)
            case v.WritesGlobal(name, value):
                self._access(op, Access(Effect.WRITE, self._globals, name))
                self._leak([value], op, f"stored in the global {name}")
            case v.Aliases(reference):
                self._flow(reference, op.results[0])
            case v.Views(reference):
                self._flow(reference, op.results[0])
                self._give(op.results, VIEW)
            case v.Selects(_, if_true, if_false):
                self._flow(if_true, op.results[0])
                self._flow(if_false, op.results[0])
            case v.Nothing(is_null):
                self._give(op.results, NULL if is_null else UNDEFINED)
            case v.Compares(lhs, rhs):
                for value in () if is_nothing(lhs) or is_nothing(rhs) else (lhs, rhs):
                    self._touch(op, Effect.COMPARE, value, None)
            case v.Inspects():
                pass  # A shape never changes.
            case v.Locks(reference):
                self._touch(op, Effect.LOCK, reference, None)
            case v.Frees(reference):
                self._touch(op, Effect.FREE, reference, _ANY)
            case v.ClosesZone():
                self._access(op, Access(Effect.FREE, self._zones, _ANY))
            case v.Returns():
                self._return(op)
            case v.Calls(callee):
                self._call(op, callee, None)
            case v.Dispatches():
                self._dispatch(op, meaning)
            case None if op.regions or not is_side_effect_free(op):
                self._run_unknown_code(op, f"used by {op.name}, which has no model")
            case _:
                self._leak(self._graph.uses(op), op, f"used by {op.name}, which has no model")
                if meaning is None:
                    self._give(op.results, WORLD)
                    for value in _references(op.operands):
                        self._touch(op, Effect.COMPARE, value, None)

    def _allocate(self, op: Operation, meaning: v.Allocates | v.Clones) -> None:
        node, result = self._make(op, Kind.SITE), op.results[0]
        self._give([result], node)
        if meaning.home is not v.Home.HEAP:
            self._flows.off_heap[node] = meaning.home
        if isinstance(meaning, v.Clones):
            self._flows.shapes[node] = {None: None}
            self._touch(op, Effect.READ, meaning.reference, _ANY)
            self._copy(op, meaning.reference, _ANY, result)
            return
        self._flows.shapes[node] = {meaning.shape: None}
        if meaning.shape is not None and meaning.contents is not None:
            for place, value in zip(meaning.shape.positions, meaning.contents, strict=True):
                if is_reference(value.type):
                    family = meaning.shape.family(place)
                    why = Reason(op, f"stored in {_cells(family)} of {label(result)}")
                    self._store(self._holder(result), family, self._holder(value), why)

    def _read(self, op: Operation, read: v.Reads) -> None:
        self._touch(op, Effect.READ, read.reference, read.family)
        if is_reference((result := op.results[0]).type):
            why = Reason(op, f"loaded from {_cells(read.family)} of {label(read.reference)}")
            self._points_to.load(
                self._holder(read.reference), read.family, self._holder(result), why
            )
            self._give([result], NULL if read.zeroed and result.type == obj.ref else UNDEFINED)

    def _copy(self, op: Operation, source: SSAValue, family: Hashable, target: SSAValue) -> None:
        copied = Holder()
        self._points_to.load(self._holder(source), family, copied, None)
        why = Reason(op, f"copied from {label(source)} to {label(target)}")
        self._store(self._holder(target), family, copied, why)

    def _return(self, op: Operation) -> None:
        for position, value in enumerate(op.operands):
            if is_reference(value.type):
                result = self._flows.results.setdefault(position, Holder())
                self._points_to.connect(self._holder(value), result, Reason(op, "returned"))
                self._flows.stores.setdefault(op, []).append(
                    Store(self._world, self._holder(value))
                )

    def _run_unknown_code(self, op: Operation, text: str, uncaptured: Sequence[int] = ()) -> None:
        self._flows.opaque.add(op)
        used = self._graph.uses(op)
        self._leak([value for i, value in enumerate(used) if i not in uncaptured], op, text)
        self._give(op.results, WORLD)
        self._access(op, Access(EVERY_EFFECT, self._world, _ANY))
        self._access(op, Access(Effect.READ | Effect.WRITE, self._globals, _ANY))
        self._access(op, Access(Effect.FREE, self._zones, _ANY))
        for value in _references([value for i, value in enumerate(used) if i in uncaptured]):
            # It may move what the argument reaches about, and add to it.
            why = Reason(op, f"{text} and may rearrange it")
            inside = self._points_to.beyond(self._holder(value), None)
            self._points_to.add(inside, WORLD)
            for holder in (self._holder(value), inside):
                self._store(holder, Wildcard.SHUFFLED, inside, why)
                self._store(holder, Wildcard.SHUFFLED, self._holder(value), why)
                self._access(op, Access(EVERY_EFFECT & ~Effect.FREE, holder, _ANY))

    def _dispatch(self, op: Operation, dispatch: v.Dispatches) -> None:
        """Each target gets only the receivers that may have it as their method."""
        signature, hierarchy = signature_of(op), self._calls.hierarchy_at(op)
        receivers: dict[FuncOp, Holder] = {}
        self._flows.bindings.setdefault(op, {})

        @cache
        def call_unknown_method() -> None:
            self._run_unknown_code(op, "passed to a method, and the world is open")

        def dispatch_on(node: Node) -> None:
            shapes = self._flows.settled_shapes(node)
            if shapes is not None:
                targets = [shape.method(dispatch.method, signature) for shape in shapes]
            else:
                targets = hierarchy.targets(dispatch.method, signature)
                if hierarchy.is_open:
                    call_unknown_method()
            for target in targets:
                if target is not None:
                    if target not in receivers:
                        receivers[target] = Holder()
                        self._call(op, target, receivers[target])
                    self._points_to.select(receiver, receivers[target], node)

        receiver = self._holder(dispatch.receiver)
        self._points_to.watch(receiver, dispatch_on)

    def _call(self, op: Operation, callee: FuncOp, receiver: Holder | None) -> None:
        name = SymbolRefAttr(callee.sym_name)
        bound = self._flows.bindings.setdefault(op, {}).setdefault(callee, {})
        if (summary := self._summary_of(callee)) is None:
            text = f"passed to {name}, which is unknown code"
            self._run_unknown_code(op, text, uncaptured_arguments(callee))
            return
        if receiver is not None:
            bound[argument(0)] = receiver

        def bind(node: Node) -> Holder:
            if node not in bound:
                bound[node] = self._translate(op, node, bind)
            return bound[node]

        for fact, flows in summary.items():
            match fact:
                case Link(container, family, value):
                    why = Reason(op, f"passed to {name}", Evidence(flows, fact))
                    self._store(bind(container), family, bind(value), why)
                case Result(position, value):
                    why = Reason(op, f"returned by {name}", Evidence(flows, fact))
                    self._points_to.connect(bind(value), self._holder(op.results[position]), why)
                case Use(effect, node, family):
                    self._access(op, Access(effect, bind(node), family, node))
                case ReturnsShape(shape):
                    self._flows.shapes.setdefault(self._make(op, Kind.RETURNED), {})[shape] = None

    def _translate(self, op: Operation, node: Node, bind: Callable[[Node], Holder]) -> Holder:
        """What a callee's node stands for at this call."""
        match node.kind:
            case Kind.ARGUMENT:
                return self._holder(op.operands[node.position])
            case Kind.FIELD:
                holder = Holder()
                self._points_to.load(bind(argument(node.position)), node.family, holder, None)
                return holder
            case Kind.BEYOND:
                return self._points_to.beyond(bind(node._replace(kind=Kind.FIELD)), None)
            case Kind.RETURNED | Kind.HELD:
                return self._points_to.holder_of(self._make(op, node.kind))
            case _:
                return self._points_to.holder_of(node)


def label(value: SSAValue) -> str:
    return "an object" if value.name_hint is None else f"%{value.name_hint}"


def _cells(family: Hashable) -> str:
    return str(family) if isinstance(family, SymbolRefAttr) else "an element"


def _references(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if is_reference(value.type)]


def _may_hold_references(container: SSAValue, family: Hashable) -> bool:
    element = container.type.element_type if isa(container.type, MemRefType) else family
    return not isinstance(element, TypeAttribute) or is_reference(element)
