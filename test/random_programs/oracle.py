"""Decides whether a pipeline and the two engines treat a program right.

Each case runs in a process of its own, so that a crash or a hang is one more failure to shrink.
"""

import multiprocessing
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from pathlib import Path

from xdsl.parser import Parser

from random_programs.verdicts import WrongVerdict, check_verdicts
from xdsl_escape._errors import UserError
from xdsl_escape._outcome import Outcome
from xdsl_escape.analysis.verify import verify
from xdsl_escape.cli._pipeline import new_context, parse_passes
from xdsl_escape.interpreter.execution import execute
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import INDEX
from xdsl_escape.interpreter.values import UNDEFINED, MemRef, Object

ORIGINAL = "original program"
"""The stage at which a failure is the generator's, or the shrinker's."""


@dataclass(frozen=True)
class Failure:
    stage: str
    kind: str
    """What shrinking preserves, with the stage."""
    detail: str = ""

    def __str__(self):
        return f"{self.stage}: {self.kind}\n{self.detail}".strip()


@dataclass(frozen=True)
class Success:
    allocations_before: int
    allocations_after: int


class Mismatch(Exception):
    """Its arguments are a failure's kind and detail."""


def parse(text):
    return Parser(new_context(), text).parse_module()


def check(case, *, native, seconds):
    """A `Success` or a `Failure`. Each stage has `seconds` to finish."""
    _import_before_forking(case, native)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report, args=(case, native, sender))
    child.start()
    sender.close()
    stage = ORIGINAL
    try:
        while receiver.poll(seconds):
            message = receiver.recv()
            if isinstance(message, Success):
                return message
            if isinstance(message, tuple):
                return Failure(stage, *message)
            stage = message
        return Failure(stage, "timeout", f"no answer in {seconds} seconds")
    except EOFError:
        child.join()
        return Failure(stage, "crash", f"exit status {child.exitcode}")
    finally:
        child.kill()
        child.join()
        receiver.close()


def _import_before_forking(case, native):
    new_context()
    # The child meets any error again, and reports it.
    with suppress(Exception):
        parse_passes(",".join(case.passes))
        if native:
            import_module("xdsl_escape.native")


def _report(case, native, sender):
    try:
        sender.send(_compare(case, native, sender.send))
    except (Mismatch, WrongVerdict) as mismatch:
        sender.send(mismatch.args)
    except UserError as error:
        sender.send(("error", str(error)))
    except Exception as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__} at {Path(origin.filename).name}:{origin.lineno}"
        sender.send((kind, traceback.format_exc(-6)))


def _compare(case, native, enter_stage):
    module = parse(case.text)
    verify(module)
    original, original_heap = _interpret(module, case.argument)

    def interpret_again(module):
        outcome, heap = _interpret(module, case.argument)
        _expect_same_behaviour(original, outcome)
        _expect("objects that globals reach", original_heap, heap)
        return outcome

    enter_stage("analysing the original")
    check_verdicts(module, case.argument)

    latest = original
    for spec in case.passes:
        (module_pass,) = parse_passes(spec)
        enter_stage(module_pass.name)
        module_pass.apply(new_context(), module)
        enter_stage(f"verifying after {module_pass.name}")
        verify(module)
        enter_stage(f"interpreting after {module_pass.name}")
        previous, latest = latest, interpret_again(module)
        for counter in ("heap_allocations", "lock_acquisitions"):
            before, after = (getattr(outcome.counters, counter) for outcome in (previous, latest))
            if after > before:
                raise Mismatch(f"more {counter}", f"{before} became {after}")

    enter_stage("printing and parsing")
    module = parse(str(module))
    verify(module)
    _expect("counters", latest.counters, interpret_again(module).counters)

    if case.passes:
        enter_stage("analysing the result")
        check_verdicts(module, case.argument)

    if native:
        enter_stage("native code")
        engine = import_module("xdsl_escape.native")
        outcome = engine.run(module, "main", [case.argument], count=True, capture=True)
        _expect_same_behaviour(original, outcome)
        _expect("counters", latest.counters, outcome.counters)
    return Success(original.counters.heap_allocations, latest.counters.heap_allocations)


def _expect(what, expected, actual):
    if expected != actual:
        raise Mismatch(f"different {what}", f"expected {expected!s:.600}\nbut got  {actual!s:.600}")


def _expect_same_behaviour(expected, actual):
    _expect("results", expected.results, actual.results)
    _expect("output", expected.output, actual.output)


def _interpret(module, argument):
    """Like `interpreter.run`, but also gives what the program leaves in its globals."""
    machine = Machine(module, output := BytesIO())
    results = execute(machine, machine.symbols["main"], [INDEX.from_python(argument)])
    outcome = Outcome(tuple(map(INDEX.to_python, results)), output.getvalue(), machine.counters)
    return outcome, _reachable(machine)


def _reachable(machine):
    """The graph under the globals, with identities and lock depths. No program can read those."""
    numbers, found = {}, []

    def name(value):
        if value is UNDEFINED:
            raise Mismatch("a global reaches an undefined value")
        if not isinstance(value, Object | MemRef):
            return value
        identity = value.buffer if isinstance(value, MemRef) else value
        if identity.life.ended:
            raise Mismatch("a global reaches a dead object", identity.life.ended)
        if identity not in numbers:
            numbers[identity] = len(found)
            found.append(value)
        return f"#{numbers[identity]}"

    roots = sorted((op.sym_name.data, value) for op, value in machine.globals.items())
    graph = [(key, name(value)) for key, value in roots if isinstance(value, Object | MemRef)]
    for value in found:
        header = (value.shape.description, value.lock_depth) if isinstance(value, Object) else ()
        graph.append((*header, [name(cell) for cell in value.cells]))
    return graph
