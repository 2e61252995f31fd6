"""What is true of each function in the program so far, and what a later module may make false.

The program only grows, so these facts cover all that it has ever done: the objects on the heap and
the frames on the stack too.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from xdsl.dialects.func import CallOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.class_flow import ClassFlow
from xdsl_escape.analysis.calls.closed_world import find_class_flow
from xdsl_escape.analysis.calls.targets import (
    ARRAY_CLASS,
    UNKNOWN_CLASS,
    Hierarchy,
    Selector,
    Targets,
)
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.inventory import Inventory
from xdsl_escape.dialects import obj
from xdsl_escape.loading._source import Function, Source
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.support.graphs import post_order, strong_components, union

_FINDING = (obj.LoadOp, obj.LoadElementOp, obj.LoadGlobalOp, obj.GetConstantOp)


class Convention(NamedTuple):
    loads: bool
    """A module may be loaded during a call."""
    carries: bool
    """It gives an exception and its site. One that loads always does, as its frames must last."""


@dataclass(frozen=True, eq=False)
class Receivers:
    """The classes that may reach an invoke."""

    methods: Mapping[obj.ClassOp, Function]
    is_total: bool
    """Every object that may be the receiver has the method."""
    introducing: tuple[obj.ClassOp, ...]
    mask: int

    @property
    def targets(self) -> list[Function]:
        return list(dict.fromkeys(self.methods.values()))


@dataclass(frozen=True, eq=False)
class Facts:
    convention: Convention
    invokes: Mapping[Operation, Receivers]
    answers: Mapping[Operation, bool]
    """The class tests that have one answer for every object that can reach them."""
    exact: Collection[Operation]
    """The tests for a class that no object of a subclass can reach."""
    read_only: Collection[Operation]
    """The ops that find a reference from a global, through which no reference is ever stored."""
    callees: Mapping[Function, Convention]
    acyclic: Collection[Function]
    """The callees that do not lead back to it, though a new method could make them. Outside a
    recursion the passes let a frame grow, and hold more memory across a call."""
    pairs_locks: bool
    """It has locks, and no function of the program lets go of one that it has not taken."""

    @property
    def are_speculative(self) -> bool:
        return any((self.invokes, self.answers, self.exact, self.read_only, self.pairs_locks))


class World:
    def __init__(self, source: Source, loaders: Container[str]):
        """`loaders` are the declared functions that may load a module."""
        self.source = source
        self._loaders = loaders
        self._hierarchy = Hierarchy(source.module)
        inventory = Inventory(source.module)
        flow = find_class_flow(source.module, self._hierarchy, inventory, SoundGraphs())
        found = None if flow is None else flow.targets()
        functions, receivers = source.functions.values(), cache(self._receivers)
        invokes = (op for one in functions for op in one.calls if isinstance(op, obj.InvokeOp))
        self._invokes: dict[Operation, Receivers] = {}
        for op in invokes:
            selector = Selector.of(op, op.method.data)
            if found is None:
                targets = self._hierarchy.targets(selector)
            else:
                targets = found.get(op) or self._hierarchy.targets(selector, 0)
            self._invokes[op] = receivers(selector, targets)

        self._callers = defaultdict[Function, list[Function]](list)
        for function in functions:
            for callee in self._reached_by(function.calls):
                self._callers[callee].append(function)
        self.conventions = self._conventions()
        read_only = set[Operation]() if flow is None else {value.op for value in flow.read_only()}
        components = strong_components(functions, self._callers.__getitem__)
        component_of = {f: index for index, members in enumerate(components) for f in members}
        invoking = self.with_callers(f for f in functions if self._invokes.keys() & f.calls)
        self.facts: dict[Function, Facts] = {}
        for function in functions:
            ops, callees = inventory.of(function.op).ops, self._reached_by(function.calls)
            tests = [op for op in ops if isinstance(op, obj.InstanceOfOp)]
            answers = {op: flow and flow.answer_to(op) for op in tests}
            below = (to for to in callees if component_of[to] != component_of[function])
            self.facts[function] = Facts(
                self.conventions[function],
                invokes={op: self._invokes[op] for op in function.calls if op in self._invokes},
                answers={op: answer for op, answer in answers.items() if answer is not None},
                exact=dict.fromkeys(op for op in tests if self._is_exact(op, flow)),
                read_only=dict.fromkeys(
                    op for op in ops if op in read_only and isinstance(op, _FINDING)
                ),
                callees={callee: self.conventions[callee] for callee in callees},
                acyclic=dict.fromkeys(callee for callee in below if callee in invoking),
                pairs_locks=function.has_locks and source.pairs_locks,
            )
        assuming = (f for f, facts in self.facts.items() if facts.are_speculative or f.throws)
        self.speculative = self.with_callers(assuming)
        """The functions that a load could make wrong."""

    def targets(self, call: Operation) -> list[Function]:
        """Returns the functions with a body that a call or an invoke of the source may reach."""
        if not isinstance(call, CallOp):
            return self._invokes[call].targets
        callee = self.source.functions.get(call.callee.string_value())
        return [] if callee is None else [callee]

    def may_load(self, call: Operation) -> bool:
        return self._is_a_loader(call) or any(self.conventions[f].loads for f in self.targets(call))

    def with_callers(self, functions: Iterable[Function]) -> set[Function]:
        """Returns these functions, and all that call one of them at any depth."""
        return set(post_order(functions, self._callers.__getitem__))

    def _is_exact(self, test: obj.InstanceOfOp, flow: ClassFlow | None) -> bool:
        if test.exact is not None or not isinstance(tested := test.tested(), obj.ClassOp):
            return False
        arriving = UNKNOWN_CLASS if flow is None else flow.classes_of(test.object)
        subclasses = self._hierarchy.accepted_by(test) & ~self._hierarchy.class_of(Instance(tested))
        return not (subclasses if arriving & UNKNOWN_CLASS else subclasses & arriving)

    def _is_a_loader(self, call: Operation) -> bool:
        return isinstance(call, CallOp) and call.callee.string_value() in self._loaders

    def _reached_by(self, calls: Iterable[Operation]) -> list[Function]:
        return list(dict.fromkeys(target for call in calls for target in self.targets(call)))

    def _receivers(self, selector: Selector, targets: Targets) -> Receivers:
        mask = union(map(self._hierarchy.class_of, targets.by_class))
        methods = {
            instance.class_op: self.source.functions[targets.by_class[instance].sym_name.data]
            for instance in self._hierarchy.members(mask)
        }
        # An array stands for whatever lacks the method.
        mask |= 0 if targets.is_total else ARRAY_CLASS
        return Receivers(methods, targets.is_total, self._hierarchy.introducing(selector), mask)

    def _conventions(self) -> dict[Function, Convention]:
        functions = self.source.functions.values()
        loading = self.with_callers(f for f in functions if any(map(self._is_a_loader, f.calls)))
        below = {function: self._reached_by(function.passing) for function in functions}
        above = defaultdict[Function, list[Function]](list)
        for function, callees in below.items():
            for callee in callees:
                above[callee].append(function)
        throwing = set(post_order((f for f in functions if f.throws), above.__getitem__))
        caught = self._reached_by(call for function in functions for call in function.caught)
        # An exception with no catch above it ends the call from Python where it is thrown.
        carrying = loading | throwing.intersection(post_order(caught, below.__getitem__))
        return {f: Convention(f in loading, f in carrying) for f in functions}
