"""The `xdsl-escape explain` command."""

import argparse
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.api import Report
from xdsl_escape.api.passes import explain_passes
from xdsl_escape.api.pipeline import parse_passes
from xdsl_escape.cli._loading import load_module, load_pieces
from xdsl_escape.cli._options import add_input
from xdsl_escape.cli._output import (
    check_output,
    profiles,
    sources,
    write_report,
    write_standard_output,
)
from xdsl_escape.explain.report import VERDICT_NAMES
from xdsl_escape.explain.selection import select
from xdsl_escape.explain.sources import Sources
from xdsl_escape.support.errors import UserError

SUMMARY = "say what becomes of each allocation of a module, and why"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_repeatable(name: str, metavar: str, help: str, dest: str | None = None) -> None:
        add(name, dest=dest, metavar=metavar, action="append", default=[], help=help)

    add = parser.add_argument
    add_input(parser)
    add(
        "--format",
        choices=("text", "json", "dot", "html"),
        help="for people, tools, Graphviz or a browser (default: html for -o *.html, or text)",
    )
    add(
        "--view",
        choices=("ranked", "full"),
        help="for text: a summary and the first ranks, or every decision (default: by its size)",
    )
    add("-o", dest="output", metavar="OUT", default="-", help="a file (default: standard output)")
    add_repeatable("--profile", "PATH", "rank by what run --profile counted; may be given twice")
    add_repeatable("--function", "PATTERN", "only allocations in such a function")
    add_repeatable("--file", "PATTERN", "only allocations in such a source file", "files")
    add(
        "--verdict",
        choices=VERDICT_NAMES,
        action="append",
        default=[],
        metavar="VERDICT",
        help="only allocations with this verdict: %(choices)s",
    )
    add("--top", metavar="N", type=_positive, help="list only the first N by rank")
    add_repeatable("--source-dir", "DIR", "a folder in which to look for source files")
    add(
        "--split-input-file",
        action="store_true",
        help="explain each piece between // ----- lines as a module of its own",
    )


def execute(options: argparse.Namespace) -> None:
    format = options.format or ("html" if options.output.endswith(".html") else "text")
    if options.view is not None and format != "text":
        raise UserError(f"--view is for text, and the format is {format}")
    if options.split_input_file and format != "text":
        raise UserError(f"--split-input-file is for text, and the format is {format}")
    if options.split_input_file and (options.profile or options.function or options.files):
        raise UserError("--profile, --function and --file are for one module, and not for pieces")
    passes = parse_passes(options.pipeline)
    finder = Sources(map(Path, options.source_dir), [Path(), Path(options.file).parent])
    if options.output != "-":
        given = dict.fromkeys(options.profile, "a profile")
        check_output(options.output, {**sources(options.file, ()), **profiles(passes), **given})

    def explain(context: Context, module: ModuleOp) -> str:
        whole = explain_passes(context, module, passes, map(Path, options.profile))
        selected = select(whole, options.function, options.files, options.verdict, options.top)
        return _formatted(Report(selected, finder), format, options)

    pieces = load_pieces(options) if options.split_input_file else [load_module(options)]
    text = "// -----\n".join(explain(*piece) for piece in pieces)
    # Like the input, it is UTF-8 whatever the locale.
    if options.output == "-":
        write_standard_output(text.encode())
    else:
        write_report(options.output, text)


def _formatted(report: Report, format: str, options: argparse.Namespace) -> str:
    if format == "html":
        return report.html("<stdin>" if options.file == "-" else Path(options.file).name)
    return report.text(options.view) if format == "text" else getattr(report, format)()


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
