"""`xdsl-escape explain`."""

import argparse
import sys

from xdsl_escape.analysis.verify import verify
from xdsl_escape.cli._pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.cli._reader import read_module
from xdsl_escape.cli._report_dot import as_dot
from xdsl_escape.cli._report_json import as_json
from xdsl_escape.cli._report_text import as_text

SUMMARY = "say what becomes of each allocation of a module, and why"

_FORMATS = {"text": as_text, "json": as_json, "dot": as_dot}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the module, or - for standard input")
    add(
        "-p",
        dest="pipeline",
        default="obj-optimize",
        help="passes, written as for xdsl-opt; '' runs none (default: %(default)s)",
    )
    add(
        "--format",
        choices=_FORMATS,
        default="text",
        help="for people, for tools or for Graphviz (default: %(default)s)",
    )


def execute(options: argparse.Namespace) -> None:
    # It brings in analyses that other commands need not wait for.
    from xdsl_escape.passes._report.recorder import Recorder

    passes = parse_passes(options.pipeline)
    context = new_context()
    module = read_module(context, options.file)
    verify(module)
    recorder = Recorder(module)
    apply_passes(context, module, passes, recorder.watching)
    # Like the input, it is UTF-8 whatever the locale.
    sys.stdout.buffer.write(_FORMATS[options.format](recorder.finish()).encode())
