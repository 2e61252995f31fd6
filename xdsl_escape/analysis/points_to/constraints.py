"""Turns each op, and each fact about a callee, into constraints on the points-to graph."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue, TypeAttribute
from xdsl.traits import is_side_effect_free
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_defined, uncaptured_arguments
from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.ownership import Ownership
from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL, NO_CELL, PUBLISHING, AliasClasses
from xdsl_escape.analysis.points_to.graph import Access, Binding, PointsTo, ReferenceStore
from xdsl_escape.analysis.points_to.nodes import (
    EVERY_EFFECT,
    GLOBALS,
    NULL,
    READ_ONLY,
    RETURNED,
    UNDEFINED,
    VIEW,
    WORLD,
    ZONES,
    Effect,
    Kind,
    Node,
    argument,
)
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.analysis.points_to.solver import EdgeCause, EdgeReason, PointsToVariable, Solver
from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.constants import is_nothing

# The budget of a function. Ordinary code takes a few steps for each op.
_STEPS_PER_OP, _FEWEST_STEPS = 500, 100_000
# At one invoke, so many targets get their own summary. The rest share the join.
_MOST_SEPARATE_TARGETS = 8

_Bound = dict[Node, PointsToVariable]
_Fresh = dict[Node, AliasClassSet]
_SummaryOf = Callable[[Callee], PointsToSummary | None]


def solve_points_to(
    graph: FlowGraph, calls: CallGraph, alias_classes: AliasClasses, summary_of: _SummaryOf
) -> PointsTo:
    """Solves one root, or raises `OverBudget`. `summary_of` returns None for unknown code."""
    solver = Solver(_FEWEST_STEPS + _STEPS_PER_OP * len(graph.meanings))
    return _Constraints(PointsTo(graph, alias_classes, solver), calls, summary_of).solve()


class _Constraints:
    def __init__(self, points_to: PointsTo, calls: CallGraph, summary_of: _SummaryOf):
        self._points_to = points_to
        self._graph = graph = points_to.graph
        self._alias_classes = points_to.alias_classes
        self._solver = points_to.solver
        self._calls = calls
        self._summary_of = summary_of
        self._constants: dict[Node, PointsToVariable] = {}
        self._ownership = Ownership(graph)
        self._blocks = {segment.block for segment in graph.segments}

    def solve(self) -> PointsTo:
        is_function = isinstance(self._graph.root.parent, FuncOp)
        for value in self._graph.segments[0].block.args:
            self._give([value], argument(value.index) if is_function else WORLD)
        for junction in self._graph.junctions:
            for sent, received in junction.transfers() if _references(junction.parameters) else ():
                self._flow(sent, received)
            if junction.opaque:
                self._give(junction.parameters, WORLD)
        for op, meaning in self._graph.meanings.items():
            # Most ops are arithmetic, and a shape never changes.
            if not isinstance(
                meaning, v.Computes | v.Inspects | v.Asserts | v.Checks | v.Unreachable
            ):
                self._add_op(op, meaning)
        self._solver.solve()
        return self._points_to

    def _variable(self, value: SSAValue) -> PointsToVariable:
        if (variable := self._points_to.variables.get(value)) is None:
            variable = self._points_to.variables[value] = PointsToVariable()
            is_own = value.owner in self._graph.meanings or value.owner in self._blocks
            # An op with a model may take a type that we do not follow, such as an unranked memref.
            if not is_own or not is_reference(value.type):
                self._solver.add(variable, self._solver.index(WORLD))
        return variable

    def _constant(self, node: Node) -> PointsToVariable:
        if (variable := self._constants.get(node)) is None:
            variable = self._solver.add(PointsToVariable(), self._solver.index(node))
            self._constants[node] = variable
        return variable

    def _flow(self, source: SSAValue, target: SSAValue) -> None:
        if is_reference(target.type):
            self._solver.connect(self._variable(source), self._variable(target))

    def _give(self, values: Sequence[SSAValue], node: Node) -> None:
        for value in _references(values):
            self._solver.add(self._variable(value), self._solver.index(node))

    def _access(
        self, op: Operation, effects: Effect, reference: PointsToVariable, of: AliasClassSet
    ) -> None:
        accesses = self._points_to.accesses.setdefault(op, [])
        accesses += (Access(effect, reference, of) for effect in _single(effects))

    def _touch(self, op: Operation, effect: Effect, value: SSAValue, of: AliasClassSet) -> None:
        access = Access(effect, self._variable(value), of)
        self._points_to.accesses.setdefault(op, []).append(access)

    def _store(self, store: ReferenceStore, alias_classes: AliasClassSet, why: EdgeReason) -> None:
        self._solver.connect(store.value, self._solver.stored(store.container, alias_classes), why)
        if not alias_classes & PUBLISHING:
            store = store._replace(container=self._without_world(store.container))
        self._points_to.stores.setdefault(why.op, []).append(store)

    def _without_world(self, variable: PointsToVariable) -> PointsToVariable:
        others, world = self._solver.selection(variable), self._points_to.world
        self._solver.watch(variable, lambda nodes: self._solver.select(others, nodes & ~world))
        return others

    def _as_found(self, variable: PointsToVariable, result: SSAValue) -> PointsToVariable:
        """Returns the variable's objects, with the world as read-only if the result is."""
        if result not in self._calls.read_only:
            return variable
        return self._solver.add(self._without_world(variable), self._solver.index(READ_ONLY))

    def _give_from_a_global(self, op: Operation) -> None:
        for result in op.results:
            self._give([result], READ_ONLY if result in self._calls.read_only else WORLD)

    def _leak(self, values: Sequence[SSAValue], why: EdgeReason) -> None:
        for value in _references(values):
            store = ReferenceStore(self._constant(WORLD), self._variable(value))
            self._store(store, ANY_CELL | PUBLISHING, why)

    def _make(self, op: Operation, name: Node, links: AliasClassSet) -> Node:
        node, made = name._replace(op=op), self._points_to.made
        made[op] = made.get(op, NO_OBJECTS) | ObjectSet(1 << self._solver.index(node, links))
        return node

    def _add_op(self, op: Operation, meaning: v.Meaning | None) -> None:
        match meaning:
            case v.Reads():
                self._read(op, meaning)
            case v.Writes(reference, value=value, alias_class=alias_class):
                cells = self._alias_classes.of(alias_class)
                self._touch(op, Effect.WRITE, reference, cells)
                if is_reference(value.type):
                    store = ReferenceStore(self._variable(reference), self._variable(value))
                    self._store(store, cells | PUBLISHING, EdgeReason(op))
            case v.Compares(lhs, rhs):
                for value in () if is_nothing(lhs) or is_nothing(rhs) else (lhs, rhs):
                    self._touch(op, Effect.COMPARE, value, NO_CELL)
            case v.Nothing(is_null):
                self._give(op.results, NULL if is_null else UNDEFINED)
            case v.NamesConstant():
                self._give_from_a_global(op)
            case v.Hashes(reference):
                self._touch(op, Effect.HASH, reference, NO_CELL)
            case v.Calls(callee):
                self._call(op, callee, None, {})
            case v.Returns():
                self._return(op)
            case v.Dispatches(receiver, method):
                self._dispatch(op, receiver, self._calls.targets(op, method))
            case v.Allocates() | v.Clones():
                self._allocate(op, meaning)
            case v.CopiesCells(source, target, alias_class=alias_class):
                cells = self._alias_classes.of(alias_class)
                self._touch(op, Effect.READ, source, cells)
                self._touch(op, Effect.WRITE, target, cells)
                if _may_hold_references(source, alias_class):
                    self._copy(op, source, cells, target)
            case v.Touches(read, written, alias_class=alias_class, given_away=given_away):
                for effect, buffers in ((Effect.READ, read), (Effect.WRITE, written)):
                    for buffer in buffers:
                        self._touch(op, effect, buffer, self._alias_classes.of(alias_class))
                if given_away is not None:
                    self._run_unknown_code(op, used=given_away)
            case v.TakesAddress(reference, is_kept):
                # An address that is kept tells a buffer from any that replaces it, as a hash does.
                effects = Effect.COMPARE | Effect.HASH if is_kept else Effect.COMPARE
                self._access(op, effects, self._variable(reference), NO_CELL)
            case v.ReadsGlobal(name):
                self._access(op, Effect.READ, self._constant(GLOBALS), self._alias_classes.of(name))
                self._give_from_a_global(op)
            case v.WritesGlobal(name, value):
                cells = self._alias_classes.of(name)
                self._access(op, Effect.WRITE, self._constant(GLOBALS), cells)
                self._leak([value], EdgeReason(op))
            case v.Aliases(reference):
                self._flow(reference, op.results[0])
            case v.Views(reference):
                self._flow(reference, op.results[0])
                self._give(op.results, VIEW)
            case v.Selects(_, if_true, if_false):
                self._flow(if_true, op.results[0])
                self._flow(if_false, op.results[0])
            case v.Locks(reference):
                self._touch(op, Effect.LOCK, reference, NO_CELL)
            case v.Frees(reference):
                for owned in self._ownership.freed_by(op, reference):
                    self._touch(op, Effect.FREE, owned, ANY_CELL)
            case v.ClosesZone():
                self._access(op, Effect.FREE, self._constant(ZONES), ANY_CELL)
            case None if isinstance(op, obj.HeapifyOp | obj.ReuseOp | obj.ReuseArrayOp):
                self._take_over(op)
            case None if op.regions or not is_side_effect_free(op):
                self._run_unknown_code(op)
            case _:
                self._leak(self._graph.uses(op), EdgeReason(op))
                if meaning is None:
                    self._give(op.results, WORLD)
                    for value in _references(op.operands):
                        self._touch(op, Effect.COMPARE, value, NO_CELL)

    def _allocate(self, op: Operation, meaning: v.Allocates | v.Clones) -> None:
        result = op.results[0]
        is_copy = isinstance(meaning, v.Clones)
        links = ANY_CELL if is_copy else self._alias_classes.links_of(meaning.shape)
        if _is_array_of_numbers(op):
            links = NO_CELL
        self._give([result], node := self._make(op, Node(Kind.SITE), links))
        if meaning.placement is not v.Placement.HEAP:
            self._points_to.off_heap[node] = meaning.placement
        if isinstance(meaning, v.Clones):
            self._points_to.shapes[node] = {None: None}
            self._touch(op, Effect.READ, meaning.reference, ANY_CELL)
            self._copy(op, meaning.reference, ANY_CELL, result)
            return
        self._points_to.shapes[node] = {meaning.shape: None}
        if meaning.shape is not None and meaning.contents is not None:
            for place, value in zip(meaning.shape.positions, meaning.contents, strict=True):
                if is_reference(value.type):
                    why = EdgeReason(op, alias_class=meaning.shape.alias_class(place))
                    store = ReferenceStore(self._variable(result), self._variable(value))
                    self._store(store, self._alias_classes.of(why.alias_class) | PUBLISHING, why)

    def _take_over(self, op: Operation) -> None:
        """No pass looks into such an op, but its object leaks no more than it did before."""
        old = self._variable(op.operands[0])
        self._flow(op.operands[0], op.results[0])
        self._access(op, EVERY_EFFECT, old, ANY_CELL)

        def forget_lengths(nodes: ObjectSet) -> None:
            for node in self._points_to.members(nodes):
                self._points_to.shapes.setdefault(node, {})[None] = None

        if isinstance(op, obj.ReuseArrayOp):
            self._solver.watch(old, forget_lengths)

    def _read(self, op: Operation, read: v.Reads) -> None:
        alias_classes = self._alias_classes.of(read.alias_class)
        self._touch(op, Effect.READ, read.reference, alias_classes)
        if is_reference((result := op.results[0]).type):
            loaded = self._solver.loaded(self._variable(read.reference), alias_classes)
            self._solver.connect(
                self._as_found(loaded, result), self._variable(result), EdgeReason(op)
            )
            self._give([result], NULL if read.zeroed and result.type == obj.ref else UNDEFINED)

    def _copy(
        self, op: Operation, source: SSAValue, alias_classes: AliasClassSet, target: SSAValue
    ) -> None:
        copied = self._solver.loaded(self._variable(source), alias_classes)
        store = ReferenceStore(self._variable(target), copied)
        self._store(store, alias_classes | PUBLISHING, EdgeReason(op))

    def _return(self, op: Operation) -> None:
        for position, value in enumerate(op.operands):
            if is_reference(value.type):
                result = self._points_to.result_variables.setdefault(position, PointsToVariable())
                self._solver.connect(self._variable(value), result, EdgeReason(op))
                store = ReferenceStore(self._constant(WORLD), self._variable(value))
                self._points_to.stores.setdefault(op, []).append(store)

    def _run_unknown_code(
        self, op: Operation, callee: FuncOp | None = None, used: Sequence[SSAValue] | None = None
    ) -> None:
        solver, why = self._solver, EdgeReason(op, EdgeCause.UNKNOWN_CODE, callee)
        uncaptured = () if callee is None or is_defined(callee) else uncaptured_arguments(callee)
        self._points_to.opaque.add(op)
        used = self._graph.uses(op) if used is None else used
        self._leak([value for i, value in enumerate(used) if i not in uncaptured], why)
        self._give(op.results, WORLD)
        self._access(op, EVERY_EFFECT, self._constant(WORLD), ANY_CELL)
        self._access(op, Effect.READ | Effect.WRITE, self._constant(GLOBALS), ANY_CELL)
        self._access(op, Effect.FREE, self._constant(ZONES), ANY_CELL)
        for value in _references([value for i, value in enumerate(used) if i in uncaptured]):
            # A non-capturing use may move what the argument reaches about, and add to it.
            passed = self._variable(value)
            inside = solver.add(PointsToVariable(), solver.index(WORLD))
            why = why._replace(cause=EdgeCause.REARRANGED)
            for container in (passed, inside):
                solver.connect(solver.loaded(container, ANY_CELL), inside)
                self._store(ReferenceStore(container, inside), ANY_CELL, why)
                self._store(ReferenceStore(container, passed), ANY_CELL, why)
                self._access(op, EVERY_EFFECT & ~Effect.FREE, container, ANY_CELL)

    def _dispatch(self, op: Operation, receiver: SSAValue, targets: Targets) -> None:
        """Sends a receiver of known class to its own method, and any other to the join of all."""
        source, selections = self._variable(receiver), dict[Callee, PointsToVariable]()
        self._points_to.bindings.setdefault(op, [])
        every_target = targets.functions[0] if len(targets.functions) == 1 else targets
        # The types of the fresh nodes must be whole before the first load from them.
        joined = self._summary_of(every_target)
        fresh = {} if joined is None else joined.fresh

        @cache
        def call_unknown_method() -> None:
            self._run_unknown_code(op)

        def callees_for(node: Node) -> Sequence[Callee]:
            if (shapes := self._points_to.settled_shapes(node)) is not None:
                own = [to for shape in shapes if (to := targets.by_class.get(shape))]
                if len({*own, *selections}) <= _MOST_SEPARATE_TARGETS:
                    return own
            elif targets.is_open:
                call_unknown_method()
            return [every_target] if targets.functions else []

        def dispatch_on(receivers: ObjectSet) -> None:
            for one in self._points_to.each(receivers):
                for callee in callees_for(*self._points_to.members(one)):
                    if callee not in selections:
                        selections[callee] = self._solver.selection(source)
                        self._call(op, callee, selections[callee], fresh)
                    self._solver.select(selections[callee], one)

        self._solver.watch(source, dispatch_on)

    def _call(
        self, op: Operation, callee: Callee, receiver: PointsToVariable | None, fresh: _Fresh
    ) -> None:
        summary = self._summary_of(callee)
        bound = {} if receiver is None else {argument(0): receiver}
        self._points_to.bindings.setdefault(op, []).append(Binding(callee, bound))
        if summary is not None:
            self._replay(op, summary, bound, summary.fresh | fresh)
        elif isinstance(callee, FuncOp):
            self._run_unknown_code(op, callee)
        for unknown in summary.unknown_targets if summary else ():
            self._run_unknown_code(op, unknown)

    def _replay(
        self, op: Operation, summary: PointsToSummary, bound: _Bound, fresh: _Fresh
    ) -> None:
        """Does the callee's loads and stores on our own nodes, and fills in `bound`."""
        solver, evidence = self._solver, summary.evidence

        def bind(node: Node) -> PointsToVariable:
            if (variable := bound.get(node)) is None:
                if node.kind is Kind.ARGUMENT:
                    variable = self._variable(op.operands[node.position])
                elif node.kind is Kind.LOADED:
                    variable = PointsToVariable()
                elif node in fresh:
                    variable = self._constant(self._make(op, node, fresh[node]))
                else:
                    variable = self._constant(node)
                bound[node] = variable
            return variable

        for (container, value), alias_classes in summary.loads.items():
            solver.connect(solver.loaded(bind(container), alias_classes), bind(value))
        for link, alias_classes in summary.links.items():
            store = ReferenceStore(bind(link.container), bind(link.value))
            self._store(store, alias_classes, EdgeReason(op, evidence=evidence.get(link)))
        for result in summary.results:
            why = EdgeReason(op, evidence=evidence.get(result))
            given, value = bind(result.value), op.results[result.position]
            given = given if result.value.kind.is_mark else self._as_found(given, value)
            solver.connect(given, self._variable(value), why)
        if summary.uses:
            uses = summary.uses.items()
            accesses = self._points_to.accesses.setdefault(op, [])
            accesses += [Access(effect, bind(node), of, node) for (effect, node), of in uses]
        if summary.shapes:
            returned = self._make(op, RETURNED, fresh[RETURNED])
            self._points_to.shapes.setdefault(returned, {}).update(summary.shapes)


@cache
def _single(effects: Effect) -> tuple[Effect, ...]:
    return tuple(effects)


def _references(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if is_reference(value.type)]


def _is_array_of_numbers(op: Operation) -> bool:
    is_array = isinstance(op, obj.AllocArrayOp | obj.MaterializeArrayOp)
    return is_array and not is_reference(op.element_type)


def _may_hold_references(container: SSAValue, alias_class: Hashable) -> bool:
    element = container.type.element_type if isa(container.type, MemRefType) else alias_class
    return not isinstance(element, TypeAttribute) or is_reference(element)
