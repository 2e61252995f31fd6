"""Decides whether a pipeline and the two engines treat a program right.

Each case runs in a process of its own, so that a crash or a hang is one more failure to shrink.
"""

import gc
import multiprocessing
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from pathlib import Path

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.parser import Parser
from xdsl.printer import Printer

from random_programs.exclusion import shared_releases
from random_programs.leaks import unfreed_buffers
from random_programs.unknown import Unknown
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import new_context, parse_passes
from xdsl_escape.checking._verdicts import WrongVerdict, check_verdicts
from xdsl_escape.checking.baseline import Baseline, Difference, Invocation
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions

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
    ends_in_an_error: bool


class Mismatch(Exception):
    """Its arguments are a failure's kind and detail."""


def parse(text):
    return Parser(new_context(), text).parse_module()


def _with_positions(module):
    """Each op gets one of its own, so that an error must stay with its op."""
    for number, op in enumerate(module.walk()):
        op.location = FileLineColLoc(StringAttr("op"), IntAttr(number), IntAttr(0))
    return module


def _reprinted(module):
    verify(parse(str(module)))
    # With positions, xDSL prints an `scf.while` in custom syntax that it cannot parse.
    Printer(text := StringIO(), print_generic_format=True, print_debuginfo=True).print_op(module)
    return parse(text.getvalue())


def check(case, *, native, seconds):
    """A `Success` or a `Failure`. Each stage has `seconds` to finish.

    `native` is None, or the `HeapOptions` to run native code with as well.
    """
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
    gc.disable()  # The process is short-lived, and a collection would copy its parent's pages.
    try:
        sender.send(_compare(case, native, sender.send))
    except Mismatch as mismatch:
        sender.send(mismatch.args)
    except Difference as difference:
        sender.send((f"different {difference.kind}", str(difference)))
    except WrongVerdict as wrong:
        sender.send((wrong.kind, str(wrong)))
    except UserError as error:
        sender.send(("error", str(error)))
    except Exception as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__} at {Path(origin.filename).name}:{origin.lineno}"
        sender.send((kind, traceback.format_exc(-6)))


def _compare(case, native, enter_stage):
    module, arguments = _with_positions(parse(case.text)), [case.argument]
    verify(module)
    baseline = Baseline(module, Invocation("main", arguments, native or HeapOptions()))
    latest, fails = baseline.outcome.counters, baseline.outcome.error is not None
    releases = shared_releases(module, case.argument) if latest.lock_acquisitions else []
    counts_leaks = "memref.dealloc" in case.text and not fails
    leaks = unfreed_buffers(module, case.argument) if counts_leaks else 0
    # Verdicts are slow to check, so each program has them checked at one end of its pipeline.
    checks_the_original = case.argument % 4 == 1
    if checks_the_original:
        enter_stage("analysing the original")
        check_verdicts(module, "main", arguments)

    unknown = Unknown(module)
    for spec in case.passes:
        (module_pass,) = parse_passes(spec)
        enter_stage(module_pass.name)
        module_pass.apply(new_context(), module)
        enter_stage(f"verifying after {module_pass.name}")
        verify(module)
        enter_stage(f"interpreting after {module_pass.name}")
        with unknown.revealed(module):
            previous, latest = latest, baseline.interpret(module)
            if releases:
                now = shared_releases(module, case.argument)
                _expect("releases of shared locks", releases, now)
            if counts_leaks and (now := unfreed_buffers(module, case.argument)) > leaks:
                raise Mismatch("more unfreed buffers", f"{leaks} became {now}")
        # A caller may provide memory for a result that a failing callee never gets to make.
        for counter in (
            ("lock_acquisitions",) if fails else ("heap_allocations", "lock_acquisitions")
        ):
            before, after = getattr(previous, counter), getattr(latest, counter)
            if after > before:
                raise Mismatch(f"more {counter}", f"{before} became {after}")

    if native:
        enter_stage("printing and parsing")
        module = _reprinted(module)
        verify(module)
    with unknown.revealed(module):
        if not checks_the_original:
            enter_stage("analysing the result")
            check_verdicts(module, "main", arguments)
        if native:
            enter_stage("native code")
            counters = baseline.run_natively(module)
            if not fails:
                _expect("counters", latest, counters)
    return Success(baseline.outcome.counters.heap_allocations, latest.heap_allocations, fails)


def _expect(what, expected, actual):
    if expected != actual:
        raise Mismatch(f"different {what}", f"expected {expected!s:.600}\nbut got  {actual!s:.600}")
