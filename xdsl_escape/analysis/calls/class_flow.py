"""Finds the classes that can reach the receiver of each invoke: a 0-CFA of the whole module.

    %f = obj.alloc @Add
    obj.store %f, %task[@Task::@body]
    %g = obj.load %other[@Task::@body]
    obj.invoke "call"(%g)                    reaches Add's method, and no other lambda's

Each value, field, global and result has one set of classes, whatever object or call it belongs to.
Arrays share one if some access may be to either. A function counts only once something may call it.
Sets only grow, and each class crosses each edge once.

A set also tells which of its classes were found from a global, at any depth. A reference is
*read-only* if it is always found so, and nothing that is found from it is ever given a reference.
That holds for most literals, enums and cached boxes.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue, TypeAttribute
from xdsl.traits import is_side_effect_free

from xdsl_escape.analysis.calls._class_bits import ClassBits
from xdsl_escape.analysis.calls.functions import is_defined
from xdsl_escape.analysis.calls.targets import (
    UNKNOWN_CLASS,
    Hierarchy,
    Selector,
    Targets,
)
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Branches, Exits, RunsRegions, Yields
from xdsl_escape.semantics.obj import Instance, shape_of
from xdsl_escape.support.graphs import bits, post_order

# Wider invokes of one selector share their edges, or there would be one for each invoke and target.
_MOST_OWN_TARGETS = 8

_MOVES_NO_OBJECT = (v.Computes | v.Compares | v.Inspects | v.Asserts | v.Locks) | (
    v.MarksCold
    | v.Hashes
    | v.LeavesMemoryAlone
    | v.ClosesZone
    | v.Frees
    | v.Unreachable
    | Branches
    | Yields
    | Exits
    | v.Checks
)


class _SharedCells(Enum):
    UNKNOWN = auto()
    """The elements of unknown arrays, and the cells of all that is not an `!obj.ref`."""
    THROWN = auto()
    """What any throw may hand to any catch."""
    GLOBALS = auto()
    """A trigger, which gets the unknown class once unknown code can reach the globals."""


class _ClassSet:
    __slots__ = ("classes", "sent", "targets", "watchers")

    def __init__(self) -> None:
        self.classes = self.sent = 0
        self.targets: dict[_ClassSet, None] = {}
        self.watchers: list[Callable[[int], None]] = []


class ClassFlow:
    def __init__(
        self,
        hierarchy: Hierarchy,
        graphs: Mapping[FuncOp, Sequence[FlowGraph]],
        entries: Iterable[FuncOp],
        named_classes: Iterable[obj.ClassOp],
        constants: Sequence[obj.ConstantOp],
        *,
        has_unknown_code: bool,
    ):
        """Solves the flow. Unknown code may call the entries, and use the named classes."""
        self.dispatched: set[FuncOp] = set()
        """The functions that an invoke, or unknown code, may reach as methods."""
        self.exposed: set[FuncOp] = set()
        """The functions that unknown code may call."""
        self._changes: list[tuple[SSAValue, Hashable]] = []
        """The container and alias class of each access by which it may come to hold more. One
        that takes a buffer out counts too, since stores to buffers are not followed."""
        self._reached: set[FuncOp] = set()
        meanings = (pair for own in graphs.values() for g in own for pair in g.meanings.items())
        sites = [(op, one.shape) for op, one in meanings if isinstance(one, v.Allocates)]
        sites = [(op, shape) for op, shape in sites if _is_object(op.results[0])]
        self._bits = ClassBits(hierarchy, [*sites, *((op, shape_of(op)) for op in constants)])
        self._constants: dict[Hashable, int] = {}
        self._globals: dict[Hashable, _ClassSet] = {}
        self._hierarchy = hierarchy
        self._graphs = graphs
        self._variables: dict[Hashable, _ClassSet] = {}
        self._receivers: dict[Operation, tuple[Selector, _ClassSet]] = {}
        self._changed: deque[_ClassSet] = deque()
        self._unread: deque[FuncOp] = deque()

        self._escaped = _ClassSet()
        self._watch(self._escaped, self._expose_classes)
        for function in entries:
            self._expose_function(function)
        for class_op in named_classes:
            self._add(self._escaped, hierarchy.class_of(Instance(class_op)))
        for constant in constants:
            self._add_constant(constant)
        if hierarchy.is_open:
            self._add(self._escaped, hierarchy.every_class)
        if has_unknown_code or hierarchy.is_open:
            self._run_unknown_code((), ())
        self._solve()

    def targets(self) -> dict[Operation, Targets]:
        return {
            op: self._hierarchy.targets(selector, self._bits.classes(receiver.classes))
            for op, (selector, receiver) in self._receivers.items()
        }

    def classes_of(self, value: SSAValue) -> int:
        variable = self._variables.get(value)
        return UNKNOWN_CLASS if variable is None else self._bits.classes(variable.classes)

    def answer_to(self, test: obj.InstanceOfOp) -> bool | None:
        """Returns the answer that every object gives which may reach the test, if there is one."""
        if (classes := self.classes_of(test.object)) & UNKNOWN_CLASS:
            return None
        accepted = classes & self._hierarchy.accepted_by(test)
        return bool(accepted) if accepted in (0, classes) else None

    def read_only(self) -> set[OpResult]:
        """Returns the read-only results of ops."""
        changing = UNKNOWN_CLASS
        for container, alias_class in self._changes:
            found = self._bits.found_from_globals(self._variable(container).classes)
            changing |= found & self._having(alias_class)
        holders = defaultdict[int, list[int]](list)
        for holder, cells in self._cells_by_holder():
            for held in bits(self._bits.plain(cells.classes)):
                holders[held].append(holder)
        changing = sum(1 << bit for bit in post_order(bits(changing), holders.__getitem__))
        return {
            value
            for value, own in self._variables.items()
            if isinstance(value, OpResult) and (found := self._bits.found_from_globals(own.classes))
            if not (found & changing or self._bits.found_otherwise(own.classes))
        }

    def _cells_by_holder(self) -> Iterator[tuple[int, _ClassSet]]:
        """Yields each set of cells, with the bit of each class or site that has them."""
        for key, cells in self._variables.items():
            if isinstance(key, SymbolRefAttr):
                yield from ((holder, cells) for holder in bits(self._having(key)))
            elif isinstance(key, int):
                yield key, cells

    def _add_constant(self, constant: obj.ConstantOp) -> None:
        """Fills its cells. Unknown code reaches a constant as it does a global."""
        own = self._bits.made_by(constant, shape := shape_of(constant))
        self._constants[SymbolRefAttr(constant.sym_name)] = self._bits.from_a_global(own)
        self._watch(self._variable(_SharedCells.GLOBALS), lambda _: self._add(self._escaped, own))
        places = shape.places() if isinstance(shape, Instance) else None
        for position, held in constant.references().items():
            cells = self._cells_in(own, obj.ref if places is None else places[position].key)
            self._add(cells, self._bits.made_by(held, shape_of(held)))

    def _solve(self) -> None:
        while self._unread or self._changed:
            if self._unread:
                self._read(self._unread.popleft())
                continue
            variable = self._changed.popleft()
            news, variable.sent = variable.classes & ~variable.sent, variable.classes
            for target in variable.targets:
                self._add(target, news)
            for watcher in variable.watchers[:]:
                watcher(news)

    def _variable(self, key: Hashable) -> _ClassSet:
        if (variable := self._variables.get(key)) is None:
            variable = self._variables[key] = _ClassSet()
        return variable

    def _add(self, variable: _ClassSet, classes: int) -> None:
        if classes & ~variable.classes:
            if variable.classes == variable.sent:
                self._changed.append(variable)
            variable.classes |= classes

    def _connect(self, source: _ClassSet, target: _ClassSet) -> None:
        source.targets[target] = None
        self._add(target, source.sent)

    def _watch(self, variable: _ClassSet, watcher: Callable[[int], None]) -> None:
        variable.watchers.append(watcher)
        if variable.sent:
            watcher(variable.sent)

    def _flow(self, source: SSAValue, target: SSAValue) -> None:
        if _is_object(target):
            self._connect(self._variable(source), self._variable(target))

    def _read(self, function: FuncOp) -> None:
        for graph in self._graphs[function]:
            if graph.root is not function.body:
                # The op around it has no model, so it may hand the region anything.
                self._run_unknown_code((), graph.segments[0].block.args)
            for junction in graph.junctions:
                for sent, received in junction.transfers():
                    self._flow(sent, received)
                if junction.opaque:
                    self._run_unknown_code((), junction.parameters)
            for op, meaning in graph.meanings.items():
                if not isinstance(meaning, _MOVES_NO_OBJECT):
                    self._add_op(op, meaning, graph, function)
                elif op.next_op is None and not isinstance(meaning, Branches):
                    # It may hand its operands to an op with no model.
                    self._escape(graph.uses(op))

    def _add_op(
        self, op: Operation, meaning: v.Meaning | None, graph: FlowGraph, function: FuncOp
    ) -> None:
        match meaning:
            case v.Reads(reference, alias_class=alias_class):
                if _is_object(result := op.results[0]):
                    self._load(reference, alias_class, self._variable(result))
                elif is_reference(result.type):
                    self._changes.append((reference, alias_class))
            case v.Writes(reference, value=value, alias_class=alias_class):
                if _is_object(value):
                    self._connect(self._variable(value), self._cells(reference, alias_class))
                if is_reference(value.type):
                    self._changes.append((reference, alias_class))
            case v.Calls(callee) if is_defined(callee):
                self._call(callee, self._objects(op.operands), self._objects(op.results))
            case v.Dispatches(receiver, method):
                selector = Selector.of(op, method)
                self._receivers[op] = selector, self._variable(receiver)
                self._invoke(selector, self._objects(op.operands), self._objects(op.results))
            case v.Returns():
                for position, value in self._objects(op.operands).items():
                    self._connect(value, self._variable((function, position)))
            case v.Allocates(shape, contents=contents) if _is_object(result := op.results[0]):
                self._add(self._variable(result), own := self._bits.made_by(op, shape))
                if shape is not None and contents is not None:
                    for place, value in zip(shape.positions, contents, strict=True):
                        if _is_object(value):
                            cells = self._cells_in(own, shape.alias_class(place))
                            self._connect(self._variable(value), cells)
            case v.Clones(reference) | v.Aliases(reference) | v.Views(reference):
                self._cast(reference, op.results[0])
            case v.Nothing(is_null):
                for result in () if is_null else filter(_is_object, op.results):
                    self._add(self._variable(result), self._bits.undefined)
            case v.Selects(_, if_true, if_false):
                self._flow(if_true, op.results[0])
                self._flow(if_false, op.results[0])
            case v.CopiesCells(source, target, alias_class=alias_class):
                if not isinstance(alias_class, TypeAttribute) or alias_class == obj.ref:
                    self._load(source, alias_class, self._cells(target, alias_class))
                if not isinstance(alias_class, TypeAttribute) or is_reference(alias_class):
                    self._changes.append((target, alias_class))
                    if alias_class != obj.ref:
                        self._changes.append((source, alias_class))
            case v.NamesConstant(name):
                self._add(self._variable(op.results[0]), self._constants[name])
            case v.ReadsGlobal(name):
                if _is_object(result := op.results[0]):
                    self._find_from_a_global(self._global(name), self._variable(result))
            case v.WritesGlobal(name, value):
                if _is_object(value):
                    self._connect(self._variable(value), self._global(name))
            case v.Throws(reference):
                self._connect(self._variable(reference), self._variable(_SharedCells.THROWN))
            case RunsRegions() if isinstance(op, obj.CatchOp):
                self._connect(self._variable(_SharedCells.THROWN), self._variable(op.exception))
            case v.Allocates() | RunsRegions():
                self._escape(graph.uses(op))
            case None if isinstance(op, obj.HeapifyOp | obj.ReuseOp | obj.ReuseArrayOp):
                self._flow(op.operands[0], op.results[0])
            case None if not op.regions and op.next_op is not None and is_side_effect_free(op):
                self._escape(op.operands)
                self._give_unknown(op.results)
            case _:
                self._run_unknown_code(graph.uses(op), op.results)
                if op.next_op is None:
                    self._expose_results(function)

    def _cast(self, source: SSAValue, result: SSAValue) -> None:
        if _is_object(source) and _is_object(result):
            self._flow(source, result)
        else:
            self._escape([source])
            self._give_unknown([result])

    def _cells_in(self, site: int, alias_class: Hashable) -> _ClassSet:
        if isinstance(alias_class, SymbolRefAttr):
            return self._variable(alias_class)
        return self._variable(next(self._bits.sites(site), _SharedCells.UNKNOWN))

    def _cells(self, container: SSAValue, alias_class: Hashable) -> _ClassSet:
        """Returns the cells. Unknown code shares those of buffers and of unknown classes."""
        if not _is_object(container):
            self._share(cells := self._variable(_SharedCells.UNKNOWN))
            return cells
        is_field = isinstance(alias_class, SymbolRefAttr)
        cells = self._variable(alias_class) if is_field else _ClassSet()
        first: list[_ClassSet] = []

        def add_containers(members: int) -> None:
            if members & UNKNOWN_CLASS:
                self._share(cells)
            # To join the sites takes an edge for each, where to keep them apart would take one for
            # each site and access.
            for site in () if is_field else map(self._variable, self._bits.sites(members)):
                other = first[0] if first else cells
                first[:] = first or [site]
                self._connect(site, other)
                self._connect(other, site)

        self._watch(self._variable(container), add_containers)
        return cells

    def _load(self, container: SSAValue, alias_class: Hashable, result: _ClassSet) -> None:
        cells, having = self._cells(container, alias_class), self._having(alias_class)
        is_from_a_global = False

        def look(members: int) -> None:
            nonlocal is_from_a_global
            if members & (having | UNKNOWN_CLASS):
                self._connect(cells, result)
            if not is_from_a_global and self._bits.found_from_globals(members) & having:
                is_from_a_global = True
                self._find_from_a_global(cells, result)

        if _is_object(container):
            self._watch(self._variable(container), look)
        else:
            self._connect(cells, result)

    def _having(self, alias_class: Hashable) -> int:
        """Returns the classes or the sites whose objects have such cells."""
        return self._hierarchy.having(alias_class) or self._bits.every_site

    def _find_from_a_global(self, cells: _ClassSet, result: _ClassSet) -> None:
        self._watch(cells, lambda members: self._add(result, self._bits.from_a_global(members)))

    def _global(self, name: Hashable) -> _ClassSet:
        if name not in self._globals:
            cells = self._globals[name] = _ClassSet()
            self._watch(self._variable(_SharedCells.GLOBALS), lambda _: self._share(cells))
        return self._globals[name]

    def _objects(self, values: Sequence[SSAValue]) -> dict[int, _ClassSet]:
        return {i: self._variable(value) for i, value in enumerate(values) if _is_object(value)}

    def _call(
        self, callee: FuncOp, operands: dict[int, _ClassSet], results: dict[int, _ClassSet]
    ) -> None:
        self._reach(callee)
        for position, operand in operands.items():
            self._connect(operand, self._parameter(callee, position))
        for position, result in results.items():
            self._connect(self._variable((callee, position)), result)

    def _parameter(self, function: FuncOp, position: int) -> _ClassSet:
        entry = function.body.first_block
        return self._escaped if entry is None else self._variable(entry.args[position])

    def _reach(self, function: FuncOp) -> None:
        if function in self._reached:
            return
        self._reached.add(function)
        if is_defined(function):
            self._unread.append(function)
        else:
            self._run_unknown_code((), ())
            self._expose_results(function)

    def _invoke(
        self,
        selector: Selector,
        operands: dict[int, _ClassSet],
        results: dict[int, _ClassSet],
        most_targets: int | None = _MOST_OWN_TARGETS,
    ) -> None:
        """Calls each target, with only the receivers that have it as their method."""
        answers, called = self._hierarchy.answers(selector), set[FuncOp]()
        others = {position: operand for position, operand in operands.items() if position}

        def dispatch(classes: int) -> None:
            if classes & UNKNOWN_CLASS and self._hierarchy.is_open:
                for operand in operands.values():
                    self._connect(operand, self._escaped)
                for result in results.values():
                    self._add(result, UNKNOWN_CLASS)
            for target, own in answers.items():
                if receivers := classes & (self._bits.either_way(own) | UNKNOWN_CLASS):
                    if target not in called:
                        if len(called) == most_targets:
                            operands[0].watchers.remove(dispatch)
                            return self._invoke_widely(selector, operands, results)
                        called.add(target)
                        self.dispatched.add(target)
                        self._call(target, others, results)
                    self._add(self._parameter(target, 0), receivers)

        self._watch(operands[0], dispatch)

    def _invoke_widely(
        self, selector: Selector, operands: dict[int, _ClassSet], results: dict[int, _ClassSet]
    ) -> None:
        is_first = (selector, 0) not in self._variables
        shared_operands = {i: self._variable((selector, i)) for i in operands}
        shared_results = {i: self._variable((selector, ~i)) for i in results}
        for position, operand in operands.items():
            self._connect(operand, shared_operands[position])
        for position, result in results.items():
            self._connect(shared_results[position], result)
        if is_first:
            self._invoke(selector, shared_operands, shared_results, most_targets=None)

    def _run_unknown_code(self, taken: Sequence[SSAValue], given: Sequence[SSAValue]) -> None:
        self._escape(taken)
        self._give_unknown(given)
        self._add(self._variable(_SharedCells.GLOBALS), UNKNOWN_CLASS)

    def _escape(self, values: Sequence[SSAValue]) -> None:
        for value in filter(_is_object, values):
            self._connect(self._variable(value), self._escaped)

    def _give_unknown(self, values: Sequence[SSAValue]) -> None:
        for value in filter(_is_object, values):
            self._add(self._variable(value), UNKNOWN_CLASS)

    def _share(self, cells: _ClassSet) -> None:
        self._add(cells, UNKNOWN_CLASS)
        self._connect(cells, self._escaped)

    def _expose_results(self, function: FuncOp) -> None:
        for position in range(len(function.function_type.outputs)):
            self._share(self._variable((function, position)))

    def _expose_function(self, function: FuncOp) -> None:
        self.exposed.add(function)
        self._reach(function)
        if (entry := function.body.first_block) is not None:
            self._give_unknown(entry.args)
        for position in range(len(function.function_type.outputs)):
            self._connect(self._variable((function, position)), self._escaped)

    def _expose_classes(self, classes: int) -> None:
        for site in self._bits.sites(classes):
            self._share(self._variable(site))
        for shape in self._hierarchy.members(self._bits.classes(classes)):
            for field in shape.class_op.all_fields():
                self._share(self._variable(field.symbol))
            for method in shape.class_op.all_methods().values():
                self.dispatched.add(method.function())
                self._expose_function(method.function())


def _is_object(value: SSAValue) -> bool:
    return type(value.type) is obj.RefType
