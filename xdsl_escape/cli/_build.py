"""`xdsl-escape build`."""

import argparse
from contextlib import suppress

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from xdsl_escape.api.pipeline import parse_passes
from xdsl_escape.cli._entry import find_entry
from xdsl_escape.cli._loading import apply_passes_keeping, load_module
from xdsl_escape.cli._options import add_backtrace, add_input, add_runtime, heap_options
from xdsl_escape.cli._output import check_output, profiles, replacing, sources
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.messages import one_line
from xdsl_escape.support.source_frames import DebugOptions, mark_sources
from xdsl_escape.support.steps import step

SUMMARY = "optimise a module and compile it to an executable, a library or an object file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input(parser)
    add("-o", dest="output", metavar="OUT", required=True, help="a file, or - for standard output")
    add("--entry", metavar="NAME", help="what the program calls (default: main)")
    add(
        "--emit",
        choices=("exe", "shared", "obj", "asm", "llvm"),
        default="exe",
        help="what to make (default: %(default)s)",
    )
    add("--target", metavar="TRIPLE", help="the machine to build for (default: this one)")
    add("--cpu", metavar="NAME|native", help="the CPU to build for (default: any of the target's)")
    add("-g", dest="line_tables", action="store_true", help="add line tables, for gdb and perf")
    add(
        "--exit-status",
        action="store_true",
        help="make the entry's result the program's exit status, and do not print it",
    )
    add_backtrace(parser)
    add_runtime(parser)


def execute(options: argparse.Namespace) -> None:
    # LLVM takes time to import, which other commands need not wait for.
    from xdsl_escape.native.link.builder import FileBuilder

    heap = heap_options(options)
    builder = FileBuilder(
        options.emit,
        options.target,
        options.cpu,
        heap,
        options.libraries,
        backtraces=options.backtrace,
        exit_status=options.exit_status,
    )
    passes = parse_passes(options.pipeline)
    context, module = load_module(options)
    if options.output != "-":
        needed = {**sources(options.file, options.libraries), **profiles(passes)}
        check_output(options.output, needed)
    mark_sources(module, DebugOptions(options.line_tables, options.backtrace))
    entry = apply_passes_keeping(_entry_of(module, options), context, module, passes, "build")
    flatten_messages(module)
    with replacing(options.output) as draft, step("compile"):
        builder.build(module, entry, draft)


def flatten_messages(module: ModuleOp) -> None:
    """Makes one line of each message. `run` does so as it reports one, and a build cannot."""
    for op in module.walk():
        if isinstance(op, cf.AssertOp):
            op.msg = StringAttr(one_line(op.msg.data))


def _entry_of(module: ModuleOp, options: argparse.Namespace) -> func.FuncOp | None:
    """Returns the entry, which only an executable must have. A library's `@main` is free."""
    if options.entry is not None:
        return find_entry(module, options.entry)
    if options.emit == "exe" or options.exit_status:
        return find_entry(module, "main")
    if options.emit != "shared":
        with suppress(UserError):
            return find_entry(module, "main")
    return None
