"""`xdsl-escape check`."""

import argparse
from dataclasses import fields

from xdsl_escape.api.pipeline import parse_passes
from xdsl_escape.cli._entry import find_entry, parse_arguments
from xdsl_escape.cli._loading import apply_passes_keeping, load_module
from xdsl_escape.cli._options import add_call, add_input, add_runtime, heap_options
from xdsl_escape.support.messages import one_line
from xdsl_escape.support.outcome import Counters
from xdsl_escape.support.steps import step

SUMMARY = "run a module before and after the passes, on both engines, and compare"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_call(parser)
    add_runtime(parser)
    parser.add_argument(
        "--verdicts",
        action="store_true",
        help="also hold the escape analysis to what the interpreter sees",
    )


def execute(options: argparse.Namespace) -> None:
    # It imports the interpreter, which other commands need not wait for.
    from xdsl_escape.checking.baseline import Invocation
    from xdsl_escape.checking.trial import Trial

    heap = heap_options(options)
    passes = parse_passes(options.pipeline)
    context, module = load_module(options)
    entry = find_entry(module, options.entry)
    arguments = parse_arguments(entry, options.arguments)
    # As `apply_passes_keeping` will have it, should the trial have to replay the passes.
    entry.sym_visibility = None

    invocation = Invocation(options.entry, arguments, heap, options.libraries)
    with step("run the original"):
        trial = Trial(module, invocation, checks_verdicts=options.verdicts)
    with step("optimise and compare"):
        after = trial.judge(
            context, passes, lambda: apply_passes_keeping(entry, context, module, passes, "check")
        )
    _print_findings(trial.findings, trial.baseline.outcome.counters, after)
    if (escapes := trial.baseline.escapes) is not None:
        print(f"objects that really escaped: {escapes}")


def _print_findings(findings: list[str], before: Counters, after: Counters) -> None:
    for finding in findings:
        print(one_line(finding))
    print(f"{'':17} {'before':>12} {'after':>12}")
    for name in (counter.name for counter in fields(Counters) if counter.compare):
        print(f"{name:17} {getattr(before, name):12} {getattr(after, name):12}")
