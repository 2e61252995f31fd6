"""Throws, checks, and calls that a handler covers.

    %is_null = obj.same %list, %null              %size, %thrown = obj.catch -> i32 { ... }
    cf.cond_br %is_null, ^fault, ^next            %is_null = obj.same %thrown, %null
    ^fault:                                       cf.cond_br %is_null, ^next, ^landing
      %e = func.call @Machine.nullPointer()
      obj.throw %e

Within a `try`, a throw is a plain branch to the landing. A check is left to the dialect's own error
where no handler could catch its exception.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_escape.dialects import obj

from ..analysis.faults import Fault
from ..analysis.program import Program
from ..descriptors import THROWABLE
from ..instructions import Label, Step
from ..model import Method
from .builder import Builder, Edge, Value
from .symbols import Symbols


class _Failure(NamedTuple):
    location: FileLineColLoc
    edges: list[Edge]


class Exceptions:
    def __init__(
        self,
        program: Program,
        symbols: Symbols,
        method: Method,
        emit: Builder,
        go_to: Callable[[Label, Edge], None],
    ):
        self._program = program
        self._symbols = symbols
        self._method = method
        self._emit = emit
        self._go_to = go_to
        self._label = program.linker.code(method).entry
        self._step = program.linker.code(method).steps[self._label]
        self.failing: dict[Label | None, dict[tuple[Fault, int], _Failure]] = {}
        """The checks whose cold blocks are yet to be emitted, by the landing that they go to."""

    def at(self, label: Label, step: Step) -> None:
        self._label, self._step = label, step

    def is_possible(self, fault: Fault) -> bool:
        return fault in self._program.reachability.faults.get((self._method, self._label), ())

    def is_catchable(self, fault: Fault) -> bool:
        catching = self._program.catching
        return self.is_possible(fault) and catching.is_catchable(self._method, self._step, fault)

    def throw(self, exception: SSAValue) -> None:
        if (landing := self._landing()) is None:
            self._emit.end(obj.ThrowOp(exception))
        else:
            self._land(landing, self._emit.leave(), exception)

    def call(self, op: Operation, may_throw: bool) -> Sequence[SSAValue]:
        """Adds a call, inside a catch if there is a handler for what it may throw."""
        emit, landing = self._emit, self._landing()
        if landing is None or not may_throw:
            return emit.add(op)
        body = Block([op, obj.ExitOp(*op.results)])
        op.location = emit.location
        *results, thrown = emit.add(obj.CatchOp(op.result_types, Region(body)))
        returned, threw = emit.fork(emit.is_null(thrown))
        self._land(landing, threw, thrown)
        emit.enter([returned])
        return results

    def check(
        self, fault: Fault, condition: SSAValue, fails_if: bool, details: Sequence[SSAValue] = ()
    ) -> None:
        """Throws the fault's exception, made from the details, if the condition has that value."""
        emit = self._emit
        yes, no = emit.fork(condition)
        failed, passed = (yes, no) if fails_if else (no, yes)
        failed.frame.stack = [Value(each, "I") for each in details]
        landing = self._landing()
        # Checks share a block, but one that throws is for one line, which an error then names.
        key = fault, self._step.line if landing is None else 0
        failures = self.failing.setdefault(landing, {})
        failures.setdefault(key, _Failure(emit.location, [])).edges.append(failed)
        emit.enter([passed])

    def check_not_null(self, reference: SSAValue, *, built_in: bool = True) -> None:
        """Checks a reference. With `built_in`, the op that follows fails by itself for null."""
        emit = self._emit
        if emit.is_not_null(reference) or not self.is_possible(Fault.NULL):
            return
        if self.is_catchable(Fault.NULL):
            self.check(Fault.NULL, emit.is_null(reference), fails_if=True)
        elif not built_in:
            emit.add(obj.CheckOp(reference))
        emit.learn("not null", reference)

    def emit_failures(self, landing: Label | None, live: Collection[int] = ()) -> None:
        """Emits the cold blocks that go to a landing, which needs those locals, or that throw."""
        emit = self._emit
        for (fault, _), failure in self.failing.pop(landing, {}).items():
            emit.enter(failure.edges, live)
            emit.location = failure.location
            emit.add(obj.ColdOp())
            factory = self._symbols[self._program.factory(fault)]
            made = emit(func.CallOp(factory, [each.ssa for each in emit.frame.stack], [obj.ref]))
            if landing is None:
                emit.end(obj.ThrowOp(made))
            else:
                self._land(landing, emit.leave(), made)

    def _landing(self) -> Label | None:
        is_awaited = self._program.catching.caught_at(self._method, self._step)
        edges = self._program.reachability.methods[self._method][self._label]
        return self._step.on_throw if is_awaited and self._step.on_throw in edges else None

    def _land(self, landing: Label, edge: Edge, exception: SSAValue) -> None:
        self._emit.frame = edge.frame
        edge.frame.stack = [Value(exception, THROWABLE)]
        self._emit.learn("not null", exception)
        self._go_to(landing, edge)
