"""Holds the escape analysis to what happens in the interpreter.

Every answer must be true of every run: an object that is said not to escape reaches no global and
no caller, references without alias differ, and each effect is in its summary. The check asks only
the public API, and tells what an op does from its class, not from its model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from io import BytesIO

from xdsl.dialects import affine, func, memref
from xdsl.dialects.builtin import ModuleOp, UnrankedMemRefType
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape import interpreter
from xdsl_escape.analysis.escape import Alias, Effect, Escape, EscapeAnalysis
from xdsl_escape.checking._publications import Publications, Publishing, Reached, is_reference
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.behaviour import Registers, Step
from xdsl_escape.interpreter.code import BasicBlock, Call, Code, Leave, Return, Throw
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.values import Object, ProgramFailed, Storage, Value, identity_of
from xdsl_escape.support.errors import UserError, position_of

_Identity = Object | Storage

_READ, _WRITE = Effect.READ, Effect.WRITE
_EFFECTS: dict[type[Operation], dict[str, Effect]] = {
    obj.LoadOp: {"object": _READ},
    obj.StoreOp: {"object": _WRITE},
    obj.LoadElementOp: {"array": _READ},
    obj.StoreElementOp: {"array": _WRITE},
    obj.CopyOp: {"source": _READ},
    obj.CopyElementsOp: {"source": _READ, "target": _WRITE},
    obj.LockOp: {"object": Effect.LOCK},
    obj.UnlockOp: {"object": Effect.LOCK},
    obj.IdentityHashOp: {"object": Effect.HASH},
    memref.LoadOp: {"memref": _READ},
    memref.StoreOp: {"memref": _WRITE},
    memref.CopyOp: {"source": _READ, "destination": _WRITE},
    affine.LoadOp: {"memref": _READ},
    affine.StoreOp: {"memref": _WRITE},
    memref.DeallocOp: {"memref": Effect.FREE},
}


class WrongVerdict(UserError):
    """An answer about `subject` that the run of `op` showed to be wrong."""

    def __init__(self, kind: str, op: Operation, subject: Operation):
        position = position_of(subject)
        about = subject.name if position is None else f"{subject.name} at {position}"
        super().__init__(f"the escape analysis is wrong about {about}: {kind}", op)
        self.kind = kind


def check_verdicts(module: ModuleOp, entry: str, arguments: Sequence[int | float]) -> None:
    """Runs the entry, and raises at the first answer that the run contradicts."""
    machine = Machine(module, BytesIO())
    function = machine.symbols[entry]
    assert isinstance(function, func.FuncOp)
    watched = partial(_Watched, witness=_Witness(EscapeAnalysis()))
    # The answers must hold up to an error too. Whether that is the right one is judged elsewhere.
    with suppress(ProgramFailed):
        interpreter.call(machine, function, arguments, watched)


class _WatchedFrame:
    def __init__(
        self, function: func.FuncOp, value_of: Callable[[SSAValue], Value], born_before: int
    ):
        self.function = function
        self.value_of = value_of
        self.born_before = born_before
        self.op: Operation = function
        self.given: Reached = {}
        """The objects that the arguments reached at the start."""
        self.names = defaultdict[_Identity, dict[SSAValue, None]](dict)
        self.private: dict[_Identity, SSAValue] = {}
        """The objects that must not outlast the frame, each with a value that says so."""
        self.local: dict[_Identity, SSAValue] = {}
        self.latest: dict[Operation, _Identity] = {}

    def identity_of(self, value: SSAValue) -> _Identity | None:
        return identity_of(self.value_of(value))

    def require(self, holds: bool, kind: str, subject: SSAValue | Operation) -> None:
        if not holds:
            owner = subject if isinstance(subject, Operation) else subject.owner
            first = owner.first_op if isinstance(owner, Block) else owner
            raise WrongVerdict(kind, self.op, first or self.function)


class _Witness:
    def __init__(self, analysis: EscapeAnalysis):
        self.publications = Publications()
        self._escape = cache(analysis.escape)
        self._lifetime = cache(analysis.lifetime)
        self._alias = cache(analysis.alias)
        self._mod_ref = cache(analysis.mod_ref)
        self._summary = cache(analysis.summary)
        self._reach = self.publications.reach
        self._frames: list[_WatchedFrame] = []
        self._births: dict[_Identity, int] = {}
        self._expired: dict[_Identity, SSAValue] = {}
        """The objects that should have been out of reach when their op ran again."""

    def enter(self, function: func.FuncOp, value_of: Callable[[SSAValue], Value]) -> None:
        self._frames.append(frame := _WatchedFrame(function, value_of, len(self._births)))
        frame.given = self._reach(map(value_of, function.args))
        self._see(function.args)

    def before(self, op: Operation) -> None:
        frame = self._frames[-1]
        frame.op = op
        self._see(op.operands)
        for operand, effect in _EFFECTS.get(type(op), {}).items():
            if (target := frame.identity_of(getattr(op, operand))) is not None:
                self._affect(target, effect)

    def after(self, op: Operation) -> None:
        frame = self._frames[-1]
        for result in op.results:
            made = frame.identity_of(result)
            if made is not None and made not in self._births:
                self._births[made] = len(self._births)
                life = self._lifetime(op)
                if op in frame.latest and life is not None and not life.outlives_iteration:
                    self._expired[frame.latest[op]] = frame.private[frame.latest[op]] = result
                frame.latest[op] = made
        self._see(op.results)

    def call(self, op: Operation) -> None:
        self.before(op)
        frame = self._frames[-1]
        for passed in self._reach(map(frame.value_of, op.operands)) if frame.local else ():
            subject = frame.local.get(passed)
            frame.require(subject is None, "a local object reaches a callee", subject or op)

    def leave(self, op: Operation) -> None:
        self.before(op)
        frame, published = self._frames[-1], self.publications.published
        results = list(map(frame.value_of, op.operands))
        self.close(results)
        for position in self._summary(frame.function).fresh_results:
            if (object := identity_of(results[position])) is not None:
                others = [*frame.given.values(), *results[:position], *results[position + 1 :]]
                is_new = self._births.get(object, -1) >= frame.born_before
                is_shared = object in published or object in self._reach(others)
                frame.require(is_new and not is_shared, "a result is not fresh", frame.function)

    def close(self, handed_back: Sequence[Value]) -> None:
        """Ends the innermost call, which gives its caller these results or this exception."""
        frame, published = self._frames.pop(), self.publications.published
        outside = self._reach([*frame.given.values(), *handed_back])
        for object, value in frame.private.items():
            frame.require(object not in published, "a private object reaches a global", value)
            frame.require(object not in outside, "a private object outlasts its call", value)

    def _see(self, values: Iterable[SSAValue]) -> None:
        frame = self._frames[-1]
        for value in values:
            if (object := frame.identity_of(value)) is None:
                continue
            expired = self._expired.get(object)
            frame.require(expired is None, "an object outlives its iteration", expired or value)
            # The analysis does not follow an unranked buffer, so it has no verdict on one.
            if value in (names := frame.names[object]) or isinstance(
                value.type, UnrankedMemRefType
            ):
                continue
            # The answer does not depend on the order of ops, so it holds for the whole call.
            for other in names:
                is_possible = self._alias(value, other) is not Alias.NO
                frame.require(is_possible, "references without alias are equal", other)
            names[value] = None
            if (state := self._escape(value)) <= Escape.CALLEE:
                frame.private[object] = value
            if state is Escape.LOCAL:
                frame.local[object] = value

    def _affect(self, object: _Identity, effect: Effect) -> None:
        for frame in self._frames:
            if self._births.get(object, -1) < frame.born_before:
                is_known = effect in self._summary(frame.function).effects
                frame.require(is_known, f"a summary lacks {effect.name}", frame.function)
            for value in frame.names.get(object, ()):
                if frame.identity_of(value) is object:
                    is_known = effect in self._mod_ref(frame.op, value)
                    frame.require(is_known, f"mod/ref lacks {effect.name}", value)


class _Watched(Publishing):
    """A translator whose code tells the witness of every op that has to do with references."""

    def __init__(self, function: func.FuncOp, machine: Machine, witness: _Witness):
        super().__init__(function, machine, witness.publications)
        self._witness = witness

    def translate(self) -> Code:
        def enter(registers: Registers) -> None:
            self._witness.enter(self.function, lambda value: registers[self.registers[value]])

        code = super().translate()
        code.entry.steps.insert(0, enter)
        code.entry.ops.insert(0, self.function)
        return code

    def step(self, op: Operation) -> Step | None:
        step = super().step(op)
        if step is None or not any(map(is_reference, (*op.operand_types, *op.result_types))):
            return step

        def watched(registers: Registers) -> None:
            self._witness.before(op)
            step(registers)
            self._witness.after(op)

        return watched

    def unwind(self, op: Operation) -> Leave:
        leave = super().unwind(op)

        def watched(registers: Registers) -> BasicBlock | Call | Return | Throw:
            thrown, transfer = self.machine.thrown, leave(registers)
            if thrown is not None and isinstance(transfer, Throw):
                self._witness.close(thrown[:1])
            return transfer

        return watched

    def control_flow(self, op: Operation) -> Leave | None:
        if (leave := super().control_flow(op)) is None:
            return None

        def watched(registers: Registers) -> BasicBlock | Call | Return | Throw:
            if isinstance(op, obj.ThrowOp):
                self._witness.before(op)
            transfer = leave(registers)
            if isinstance(transfer, Call):
                self._witness.call(op)
            elif isinstance(transfer, Return):
                self._witness.leave(op)
            return transfer

        return watched
