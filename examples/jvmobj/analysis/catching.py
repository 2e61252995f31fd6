"""Finds where an exception could be caught, by a handler in the same method or in any caller.

Only there does a null check or a bounds check need ops of its own. Elsewhere the program is going
to end anyway, and the dialect's built-in errors end it at no cost. The sets only grow, as they
flow from callers to callees.
"""

from collections import defaultdict

from .. import instructions as ins
from ..instructions import Label, Step
from ..linking.linker import Linker
from ..model import Method
from .faults import Fault
from .reachability import Reachability

_THROWABLE = "java/lang/Throwable"
_WRAPPER = "java/lang/ExceptionInInitializerError"

Caught = frozenset[str]
"""The names of the classes that handlers are waiting for."""


class Catching:
    def __init__(self, linker: Linker, reachability: Reachability):
        self._linker = linker
        self._reachability = reachability
        self._by_callers = defaultdict[Method, Caught](frozenset)
        pending = dict.fromkeys(reachability.methods)
        while pending:
            method, _ = pending.popitem()
            for label in reachability.methods[method]:
                if not (callees := reachability.callees.get((method, label))):
                    continue
                caught = self.caught_at(method, self._step(method, label))
                for callee in callees:
                    if not caught <= self._by_callers[callee]:
                        self._by_callers[callee] |= caught
                        pending[callee] = None

    def caught_at(self, method: Method, step: Step) -> Caught:
        caught = self._by_callers[method]
        if step.on_throw is None:
            return caught
        landing = self._linker.code(method).steps[step.on_throw].instruction
        assert isinstance(landing, ins.Landing)
        if landing.wraps and self._catches(caught, _WRAPPER):
            return frozenset([_THROWABLE])
        return caught.union(landing.catches)

    def is_catchable(self, method: Method, step: Step, fault: Fault) -> bool:
        return self._catches(self.caught_at(method, step), fault.exception)

    def catchable_faults(self) -> list[Fault]:
        """Returns the faults that the program may have to make an object for."""
        found = {
            fault
            for (method, label), faults in self._reachability.faults.items()
            for fault in faults
            if self.is_catchable(method, self._step(method, label), fault)
        }
        return [fault for fault in Fault if fault in found]

    def _catches(self, caught: Caught, exception: str) -> bool:
        return bool(caught) and not caught.isdisjoint(self._linker.classes[exception].supertypes)

    def _step(self, method: Method, label: Label) -> Step:
        return self._linker.code(method).steps[label]
