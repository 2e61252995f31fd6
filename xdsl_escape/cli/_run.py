"""`xdsl-escape run`."""

import argparse
import sys
from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from xdsl_escape.analysis.profile import pipeline_text
from xdsl_escape.api.pipeline import parse_passes
from xdsl_escape.cli._entry import find_entry, parse_arguments
from xdsl_escape.cli._loading import apply_passes_keeping, load_module
from xdsl_escape.cli._options import add_backtrace, add_call, add_input, add_runtime, heap_options
from xdsl_escape.cli._output import check_output, profiles, sources
from xdsl_escape.cli._profiler import Profiler
from xdsl_escape.cli._stats import print_stats, write_stats
from xdsl_escape.support.heap_options import HeapOptions
from xdsl_escape.support.outcome import Outcome
from xdsl_escape.support.source_frames import DebugOptions, mark_sources
from xdsl_escape.support.steps import step

SUMMARY = "optimise a module, call one of its functions and print the results"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input(parser)
    add(
        "--engine",
        choices=("native", "interp"),
        default="native",
        help="LLVM's JIT, or the reference interpreter (default: %(default)s)",
    )
    add_call(parser)
    add_backtrace(parser)
    add_runtime(parser)
    add(
        "--stats",
        action="store_true",
        help="print the counts of allocations, locks and collections on stderr",
    )
    add("--stats-json", metavar="PATH", help="write those counts as JSON")
    add(
        "--profile",
        metavar="PATH",
        help="write the heap allocations of each site, for explain and obj-inline{profile=PATH}",
    )


def execute(options: argparse.Namespace) -> None:
    heap = heap_options(options)
    passes = parse_passes(options.pipeline)
    context, module = load_module(options)
    _check_reports(options, passes)
    entry = find_entry(module, options.entry)
    arguments = parse_arguments(entry, options.arguments)

    mark_sources(module, DebugOptions(backtraces=options.backtrace))
    profiler = None if options.profile is None else Profiler(module, options.profile)
    apply_passes_keeping(entry, context, module, passes, "run")

    tallied = () if profiler is None else profiler.allocations_left()
    outcome = _call(module, arguments, tallied, heap, options)
    for result in outcome.results:
        print(result)
    sys.stdout.flush()
    if options.stats_json is not None:
        write_stats(outcome.counters, options.stats_json)
    if profiler is not None:
        profiler.write(outcome, pipeline_text(passes))
    if options.stats:
        print_stats(outcome.counters)


def _check_reports(options: argparse.Namespace, passes: Sequence[ModulePass]) -> None:
    needed = sources(options.file, options.libraries)
    if options.profile is not None:
        # It may renew the profile that the pipeline reads.
        check_output(options.profile, needed)
        needed = {**needed, options.profile: "also given to --profile"}
    if options.stats_json is not None:
        check_output(options.stats_json, {**needed, **profiles(passes)})


def _call(
    module: ModuleOp,
    arguments: Sequence[int | float],
    tallied: Sequence[Operation],
    heap: HeapOptions,
    options: argparse.Namespace,
) -> Outcome:
    # Each engine takes time to import, so only the chosen one is.
    if options.engine == "interp":
        from xdsl_escape import interpreter

        with step("run", prints=True):
            return interpreter.run(module, options.entry, arguments, tallied=tallied)

    from xdsl_escape import native

    return native.run(
        module,
        options.entry,
        arguments,
        gc=heap.gc,
        heap_limit=heap.limit,
        libraries=options.libraries,
        count=options.stats or options.stats_json is not None or options.profile is not None,
        tallied=tallied,
    )
