"""Finds the functions that may throw, and what each must hand back to its callers.

    func.func private @parse()  { obj.throw %e }                 OBJECT_AND_SITE
    func.func private @lex()    { obj.throw %e }                 OBJECT
    func.func @main() {                                          NOTHING
      obj.catch { func.call @parse(); func.call @lex() }
      func.call @parse()

An exception is handed back only if some chain of calls has a catch above it: any other ends the
program where it is thrown. Its site goes with it only if another chain has none, for the report.
All throwing targets of an invoke hand back the same. Each fact is reachability in the call graph.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.closed_world import find_class_flow
from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Hierarchy, Selector, Targets
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.inventory import Inventory
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import enclosing_module
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import nested_ops, post_order

_CONCERNED = frozenset({FuncOp, CallOp, obj.InvokeOp, obj.ThrowOp, obj.CatchOp, obj.MethodOp})


class Carried(IntEnum):
    """What an exception travels as. The value is the number of results that this takes."""

    NOTHING = 0
    OBJECT = 1
    OBJECT_AND_SITE = 2


def has_exceptions(top: Operation) -> bool:
    return any(type(op) is obj.ThrowOp or type(op) is obj.CatchOp for op in nested_ops(top))


class Throws:
    """The throws of one module, without those of the modules within it."""

    def __init__(self, module: ModuleOp, *, may_all_be_caught: bool = False):
        """With `may_all_be_caught`, every function that throws hands its exception back."""
        inventory, hierarchy = Inventory(module), Hierarchy(module)
        ops = [op for part in inventory.parts() for op in part.ops if type(op) in _CONCERNED]
        ops = [op for op in ops if enclosing_module(op) is module]
        self.catches = [op for op in ops if isinstance(op, obj.CatchOp)]
        self.throws = [op for op in ops if isinstance(op, obj.ThrowOp)]
        self.methods = {op: op.function() for op in ops if isinstance(op, obj.MethodOp)}
        self._destinations = {op: obj.ThrowOp.destination(op) for op in ops}

        direct = {op: to.callee for op in ops if isinstance(to := describe(op), Calls)}
        invoked: dict[Operation, Targets] = {
            op: hierarchy.targets(Selector.of(op, op.method.data))
            for op in ops
            if isinstance(op, obj.InvokeOp)
        }
        callees: dict[Operation, Callee] = {**direct, **invoked}
        throwing = self._throwing(callees)
        exposed: Collection[FuncOp] = set(self.methods.values())
        # Class flow reads the whole module, and can only tell throwing methods from others.
        if not throwing.isdisjoint(exposed) and (
            flow := find_class_flow(module, hierarchy, inventory, SoundGraphs())
        ):
            callees, exposed = {**direct, **flow.targets()}, flow.exposed
            throwing = self._throwing(callees)

        names = inventory.names()
        followed = Counter([*direct.values(), *self.methods.values()])
        self.entries = {
            function
            for function in throwing
            if isinstance(function, FuncOp)
            if is_public(function)
            or function in exposed
            or names[function.sym_name.data] > followed[function]
            or any(name.startswith("llvm.") for name in function.attributes)
        }
        """The throwing functions that unknown code may call."""
        calls = {op: callees[op] for op in ops if callees.get(op) in throwing}
        self._carried = self._conventions(calls, throwing, throwing if may_all_be_caught else ())
        self.calls = {op: callee for op, callee in calls.items() if callee in self._carried}
        """The calls and invokes that may be handed an exception."""
        self.functions = [op for op in ops if isinstance(op, FuncOp) and op in self._carried]
        """The functions that hand one back."""

    def carried_by(self, callee: Callee) -> Carried:
        return self._carried.get(callee, Carried.NOTHING)

    def carried_from(self, op: Operation) -> Carried:
        """Returns what a throw or a call must pass on. With nothing, it ends the program."""
        destination = self._destinations[op]
        if isinstance(destination, FuncOp):
            return self.carried_by(destination)
        return Carried.OBJECT if isinstance(destination, obj.CatchOp) else Carried.NOTHING

    def _throwing(self, callees: dict[Operation, Callee]) -> set[Callee]:
        callers = defaultdict[Callee, list[Callee]](list)
        for op, callee in callees.items():
            if isinstance(function := self._destinations[op], FuncOp):
                callers[callee].append(function)
        for targets in _targets_among(callees.values()):
            for function in targets.functions:
                callers[function].append(targets)
        left = map(self._destinations.get, self.throws)
        return set(post_order((op for op in left if isinstance(op, FuncOp)), callers.__getitem__))

    def _conventions(
        self, calls: dict[Operation, Callee], throwing: set[Callee], caught: Iterable[Callee]
    ) -> dict[Callee, Carried]:
        below = defaultdict[Callee, list[Callee]](list)
        under_catch: list[Callee] = [*caught]
        under_none: list[Callee] = [*self.entries]
        for op, callee in calls.items():
            if isinstance(destination := self._destinations[op], FuncOp):
                below[destination].append(callee)
            else:
                (under_catch if isinstance(destination, obj.CatchOp) else under_none).append(callee)
        for targets in _targets_among(calls.values()):
            for function in filter(throwing.__contains__, targets.functions):
                below[targets].append(function)
                below[function].append(targets)
        catchable = post_order(under_catch, below.__getitem__)
        under_none += throwing.difference(catchable)
        reported = set(post_order(under_none, below.__getitem__))
        return {
            callee: Carried.OBJECT_AND_SITE if callee in reported else Carried.OBJECT
            for callee in catchable
        }


def _targets_among(callees: Iterable[Callee]) -> Sequence[Targets]:
    return [callee for callee in dict.fromkeys(callees) if isinstance(callee, Targets)]
