"""What a program did before any pass, and whether a later version of it does the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import zip_longest
from typing import Literal

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_escape import interpreter
from xdsl_escape.checking._graphs import Interpreted, graph_difference
from xdsl_escape.checking._native_memory import NativeMemory
from xdsl_escape.checking._publications import Publications, Publishing
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import ASSUME_NO_ERRORS, keeps_errors
from xdsl_escape.interpreter.behaviour import Registers
from xdsl_escape.interpreter.code import BasicBlock, Call, Leave, Return, Throw
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.values import CannotInterpret, ProgramFailed, Trap
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions
from xdsl_escape.support.outcome import Counters, Outcome

# A wrong pass can make a loop endless. A right one never multiplies the jumps by this much.
_SLOWDOWN = 100
_SPARE_JUMPS = 100_000


@dataclass(frozen=True)
class Invocation:
    entry: str
    arguments: Sequence[int | float]
    heap: HeapOptions = field(default_factory=HeapOptions)
    libraries: Sequence[str] = ()


class Difference(Exception):
    def __init__(
        self, kind: Literal["failure", "error", "results", "output", "objects"], text: str
    ):
        super().__init__(text)
        self.kind = kind


class Failure(Difference):
    def __init__(self, error: UserError):
        super().__init__("failure", f"it now fails: {cause_of(error)}")
        self.error = error


class Baseline:
    def __init__(self, module: ModuleOp, invocation: Invocation):
        """Runs the original, natively if the interpreter cannot.

        It raises an error that passes need not keep. The module's classes and globals must stay as
        they are from now on.
        """
        self.invocation = invocation
        self.uninterpreted: CannotInterpret | None = None
        self._run: _Interpretation | None = None
        try:
            self._run = _Interpretation(module, invocation, float("inf"))
            self.outcome = self._run.outcome
            if (failure := self._run.failure) is not None and not _is_kept(failure):
                raise failure
        except CannotInterpret as reason:
            self.uninterpreted = reason
            self.outcome, failure = self._compile(module)
            if failure is not None and ASSUME_NO_ERRORS in module.attributes:
                raise failure from None

    @property
    def escapes(self) -> int | None:
        """The number of objects that a global reached at some moment."""
        return None if self._run is None else self._run.publications.count()

    def interpret(self, module: ModuleOp) -> Counters:
        """Returns the counts of a later version, or raises `Difference` or `CannotInterpret`."""
        if self._run is None:
            assert self.uninterpreted is not None
            raise self.uninterpreted
        try:
            run = _Interpretation(
                module, self.invocation, self._run.jumps * _SLOWDOWN + _SPARE_JUMPS
            )
        except CannotInterpret:
            raise
        except UserError as error:
            raise Failure(error) from None
        self._compare(run.outcome, run.failure)
        # Nested locks may have gone, and a run that fails has not released the outer ones.
        memory = Interpreted(run.machine, 1) if run.failure else Interpreted(run.machine)
        if text := graph_difference(self._run.machine, memory):
            raise Difference("objects", text)
        return run.outcome.counters

    def run_natively(self, module: ModuleOp) -> Counters:
        """Returns the counts of a later version as native code, or raises `Difference`."""
        try:
            outcome, failure = self._compile(module)
        except UserError as error:
            raise Failure(error) from None
        self._compare(outcome, failure)
        if outcome.inspection:
            raise Difference("objects", outcome.inspection)
        return outcome.counters

    def _compile(self, module: ModuleOp) -> tuple[Outcome, UserError | None]:
        # LLVM takes time to import, and not every caller needs it.
        from xdsl_escape import native
        from xdsl_escape.native.child import ReportedError

        memory, how = NativeMemory(module), self.invocation

        def inspect(addresses: Mapping[str, int]) -> str:
            memory.addresses = addresses
            if self._run is None:
                return ""
            return graph_difference(self._run.machine, memory) or ""

        try:
            return native.run(
                module.clone(),
                how.entry,
                how.arguments,
                gc=how.heap.gc,
                heap_limit=how.heap.limit,
                libraries=how.libraries,
                count=True,
                capture=True,
                collect_every=how.heap.collect_every,
                inspection=native.Inspection(list(memory.globals), inspect),
            ), None
        except ReportedError as error:
            if error.outcome is None:
                raise
            return error.outcome, error

    def _compare(self, other: Outcome, failure: UserError | None) -> None:
        if failure is not None and self.outcome.error is None:
            raise Failure(failure)
        # The output came first, so a difference there is nearer to the cause.
        lines = zip_longest(*(it.output.splitlines(keepends=True) for it in (self.outcome, other)))
        for number, (old, new) in enumerate(lines, 1):
            if old != new:
                was, now = (_quote(line) for line in (old, new))
                raise Difference(
                    "output", f"line {number} of the output was {was} and is now {now}"
                )
        if self.outcome.error != other.error:
            was = cause_of(self.outcome.error or "")
            now = "no longer fails" if other.error is None else f"now with {cause_of(other.error)}"
            raise Difference("error", f"it failed with {was}, and {now}")
        was, now = (", ".join(map(repr, it.results)) for it in (self.outcome, other))
        if was != now:
            raise Difference("results", f"the results were ({was}) and are now ({now})")


def _quote(line: bytes | None) -> str:
    return "missing" if line is None else repr(line.decode(errors="replace"))


def _is_kept(failure: ProgramFailed) -> bool:
    is_written = isinstance(failure.op, cf.AssertOp | obj.ThrowOp | obj.UncaughtOp)
    return is_written or keeps_errors(failure.op)


def cause_of(error: UserError | str) -> str:
    """Returns the cause with its position, to be quoted in another message."""
    return str(error).replace("error: ", "", 1)


class _Interpretation:
    def __init__(self, module: ModuleOp, invocation: Invocation, most_jumps: float):
        self.machine = Machine(module, output := BytesIO())
        self.publications = Publications()
        self.jumps = 0
        self.most_jumps = most_jumps
        function = self.machine.symbols[invocation.entry]
        assert isinstance(function, func.FuncOp)
        metered = partial(_Metered, run=self)
        self.failure: ProgramFailed | None = None
        try:
            results = interpreter.call(self.machine, function, invocation.arguments, metered)
        except ProgramFailed as failure:
            results, self.failure = (), failure
        error = None if self.failure is None else str(self.failure)
        self.outcome = Outcome(results, output.getvalue(), self.machine.counters, error=error)


class _Metered(Publishing):
    def __init__(self, function: func.FuncOp, machine: Machine, run: _Interpretation):
        super().__init__(function, machine, run.publications)
        self._run = run

    def control_flow(self, op: Operation) -> Leave | None:
        if (leave := super().control_flow(op)) is None:
            return None
        run = self._run

        def counted(registers: Registers) -> BasicBlock | Call | Return | Throw:
            run.jumps += 1
            if run.jumps > run.most_jumps:
                raise Trap(f"it has run {_SLOWDOWN} times as long as the original")
            return leave(registers)

        return counted
