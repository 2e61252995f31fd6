"""Follows the calls of a run, so that its error can show them. Only a run that asks pays for it."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

from xdsl.dialects import func
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.behaviour import Registers, Step
from xdsl_escape.interpreter.code import BasicBlock, Call, Leave
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.source_frames import SourceFrame, SourceFrames, backtrace_lines, to_show

_Result = TypeVar("_Result")


@contextmanager
def tracing(machine: Machine) -> Generator[Callable[[func.FuncOp, Machine], Translator]]:
    """Gives the translator for a run, and adds the chain of calls to an error that ends it."""
    stack = _CallStack()
    try:
        yield partial(_Tracing, stack=stack)
    except UserError as error:
        is_uncaught = machine.thrown is not None or isinstance(stack.running, obj.UncaughtOp)
        error.backtrace = backtrace_lines((is_uncaught and stack.latest_throw) or stack.capture())
        raise


class _CallStack:
    def __init__(self) -> None:
        self.calls: list[Operation] = []
        self.running: Operation | None = None
        self.latest_throw: Sequence[SourceFrame] = ()
        self._frames = SourceFrames()

    def capture(self) -> Sequence[SourceFrame]:
        ops = chain([] if self.running is None else [self.running], reversed(self.calls))
        sites = filter(None, map(self._frames.of, ops))
        return to_show(frame for site in sites for frame in site.outwards())

    def note_throw(self, _: Registers) -> None:
        self.latest_throw = self.capture()


class _Tracing(Translator):
    def __init__(self, function: func.FuncOp, machine: Machine, stack: _CallStack):
        super().__init__(function, machine)
        self._stack = stack

    def fill(self, segment: BasicBlock, first: Operation) -> None:
        super().fill(segment, first)
        segment.steps = list(map(self._as_running, segment.ops, segment.steps))
        segment.leave = self._as_running(segment.ops[-1], segment.leave)

    def step(self, op: Operation) -> Step | None:
        return self._stack.note_throw if isinstance(op, obj.NoteThrowOp) else super().step(op)

    def throw(self, op: obj.ThrowOp) -> Leave:
        stack, start = self._stack, super().throw(op)

        def note_and_start(registers: Registers):
            stack.note_throw(registers)
            return start(registers)

        return note_and_start

    def call(self, op: Operation, callee: Callable[[Registers], func.FuncOp]) -> Leave:
        stack = self._stack

        def enter(registers: Registers) -> func.FuncOp:
            function = callee(registers)
            stack.calls.append(op)
            stack.running = None
            return function

        def back_to(segment: BasicBlock) -> BasicBlock:
            def leave(_: Registers) -> BasicBlock:
                stack.calls.pop()
                return segment

            detour = BasicBlock(ops=[op])
            detour.leave = leave
            return detour

        call = super().call(op, enter)([])
        assert isinstance(call, Call)
        traced = replace(call, resume=back_to(call.resume), unwind=back_to(call.unwind))
        return lambda _: traced

    def _as_running(
        self, op: Operation, action: Callable[[Registers], _Result]
    ) -> Callable[[Registers], _Result]:
        stack = self._stack

        def run(registers: Registers) -> _Result:
            stack.running = op
            return action(registers)

        return run
