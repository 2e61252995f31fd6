"""Holds the escape analysis to what happens in the interpreter.

It asks only the public API, and tells what an op does from its class, not from its model.
"""

from collections import defaultdict
from functools import cache
from io import BytesIO
from unittest.mock import patch

from xdsl.dialects import func, memref

from xdsl_escape.analysis.escape import Alias, Effect, Escape, EscapeAnalysis
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter import execution
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import INDEX
from xdsl_escape.interpreter.translation import _Translator
from xdsl_escape.interpreter.values import MemRef, Object

_READ, _WRITE = Effect.READ, Effect.WRITE
_EFFECTS = {
    obj.LoadOp: {"object": _READ},
    obj.StoreOp: {"object": _WRITE},
    obj.LoadElementOp: {"array": _READ},
    obj.StoreElementOp: {"array": _WRITE},
    obj.CopyOp: {"source": _READ},
    obj.CopyElementsOp: {"source": _READ, "target": _WRITE},
    obj.LockOp: {"object": Effect.LOCK},
    obj.UnlockOp: {"object": Effect.LOCK},
    memref.LoadOp: {"memref": _READ},
    memref.StoreOp: {"memref": _WRITE},
    memref.CopyOp: {"source": _READ, "destination": _WRITE},
    memref.DeallocOp: {"memref": Effect.FREE},
}


class WrongVerdict(Exception):
    """Its arguments are what went wrong, and where."""


def check_verdicts(module, argument):
    """Runs `@main`, and raises at the first answer that the run contradicts."""
    machine, witness = Machine(module, BytesIO()), _Witness(EscapeAnalysis())

    def translate(function, machine):
        return _Watched(function, machine, witness).translate()

    with patch.object(execution, "translate", translate):
        execution.execute(machine, machine.symbols["main"], [INDEX.from_python(argument)])


def _identity(value):
    """None for all that is no object."""
    if isinstance(value, MemRef):
        return value.buffer
    return value if isinstance(value, Object) else None


def _require(holds, kind, *where):
    if not holds:
        raise WrongVerdict(kind, "\n".join(f"{part!s:.300}" for part in where))


class _Frame:
    def __init__(self, function, value_of, born_before):
        self.function = function
        self.value_of = value_of
        self.born_before = born_before
        self.op = None
        self.given = {}
        """What the arguments reached at the start."""
        self.names = defaultdict(set)
        self.private = {}
        """The objects that must not outlast the frame, each with a value that says so."""
        self.local = set()
        self.latest = {}


class _Witness:
    def __init__(self, analysis):
        self._escape, self._lifetime, self._alias, self._mod_ref, self._summary = map(
            cache,
            (
                analysis.escape,
                analysis.lifetime,
                analysis.alias,
                analysis.mod_ref,
                analysis.summary,
            ),
        )
        self._frames = []
        self._births = {}
        self._published = {}
        """All that a global has ever reached."""
        self._expired = {}
        """The objects that should have been out of reach when their op ran again."""

    def enter(self, function, value_of):
        self._frames.append(frame := _Frame(function, value_of, len(self._births)))
        frame.given = self._reach(map(value_of, function.args))
        self._see(function.args)

    def before(self, op):
        frame = self._frames[-1]
        frame.op = op
        self._see(op.operands)
        for operand, effect in _EFFECTS.get(type(op), {}).items():
            self._affect(_identity(frame.value_of(getattr(op, operand))), effect)

    def after(self, op):
        frame = self._frames[-1]
        for result in op.results:
            made = _identity(frame.value_of(result))
            if made is not None and made not in self._births:
                self._births[made] = len(self._births)
                life = self._lifetime(op)
                if op in frame.latest and life is not None and not life.outlives_iteration:
                    self._expired[frame.latest[op]] = frame.private[frame.latest[op]] = result
                frame.latest[op] = made
        self._see(op.results)
        if isinstance(op, obj.StoreGlobalOp):
            self._published |= self._reach([frame.value_of(op.value)])
        for operand, effect in _EFFECTS.get(type(op), {}).items():
            target = frame.value_of(getattr(op, operand))
            if effect is _WRITE and _identity(target) in self._published:
                self._published |= self._reach(target.cells)

    def call(self, op):
        self.before(op)
        frame = self._frames[-1]
        if frame.local:
            passed = self._reach(map(frame.value_of, op.operands))
            _require(frame.local.isdisjoint(passed), "a local object reaches a callee", op)

    def leave(self, op):
        self.before(op)
        frame = self._frames.pop()
        results = list(map(frame.value_of, op.operands))
        outside = self._reach([*frame.given.values(), *results])
        for object, value in frame.private.items():
            _require(
                object not in self._published, "a private object reaches a global", value.owner
            )
            _require(object not in outside, "a private object outlasts its call", value.owner)
        for position in self._summary(frame.function).fresh_results:
            if (object := _identity(results[position])) is not None:
                others = [*frame.given.values(), *results[:position], *results[position + 1 :]]
                is_new = self._births.get(object, -1) >= frame.born_before
                is_shared = object in self._published or object in self._reach(others)
                _require(is_new and not is_shared, "a result is not fresh", frame.function, op)

    def _see(self, values):
        frame = self._frames[-1]
        for value in values:
            if (object := _identity(frame.value_of(value))) is None:
                continue
            if object in self._expired:
                where = self._expired[object].owner, frame.op
                _require(False, "an object outlives its iteration", *where)
            if value in (names := frame.names[object]):
                continue
            # The answer does not depend on the order of ops, so it holds for the whole call.
            for other in names:
                is_possible = self._alias(value, other) is not Alias.NO
                _require(
                    is_possible, "references without alias are equal", value.owner, other.owner
                )
            names.add(value)
            if (state := self._escape(value)) <= Escape.CALLEE:
                frame.private[object] = value
            if state is Escape.LOCAL:
                frame.local.add(object)

    def _affect(self, object, effect):
        for frame in self._frames:
            if self._births.get(object, -1) < frame.born_before:
                is_known = effect in self._summary(frame.function).effects
                _require(is_known, f"a summary lacks {effect.name}", frame.function, frame.op)
            for value in frame.names.get(object, ()):
                if _identity(frame.value_of(value)) is object:
                    is_known = effect in self._mod_ref(frame.op, value)
                    _require(is_known, f"mod/ref lacks {effect.name}", frame.op, value.owner)

    def _reach(self, values):
        """By identity. It stops at what is published, all of which is known to be so."""
        found, pending = {}, list(values)
        while pending:
            object = _identity(value := pending.pop())
            if object is not None and object not in found and object not in self._published:
                found[object] = value
                pending += value.cells
        return found


class _Watched(_Translator):
    """Tells the witness of every op that has to do with references."""

    def __init__(self, function, machine, witness):
        super().__init__(function, machine)
        self._witness = witness

    def translate(self):
        def enter(registers):
            self._witness.enter(self.function, lambda value: registers[self.registers[value]])

        code = super().translate()
        code.entry.steps.insert(0, enter)
        code.entry.ops.insert(0, self.function)
        return code

    def step(self, op):
        step, types = super().step(op), (*op.operand_types, *op.result_types)
        if step is None or not any(isinstance(t, obj.RefType | memref.MemRefType) for t in types):
            return step

        def watched(registers):
            self._witness.before(op)
            step(registers)
            self._witness.after(op)

        return watched

    def control_flow(self, op):
        leave = super().control_flow(op)
        if isinstance(op, func.CallOp | obj.InvokeOp):
            tell = self._witness.call
        elif isinstance(op, func.ReturnOp) or (
            isinstance(op, obj.ExitOp) and not isinstance(op.target(), obj.ScopeOp)
        ):
            tell = self._witness.leave
        else:
            return leave

        def watched(registers):
            tell(op)
            return leave(registers)

        return watched
