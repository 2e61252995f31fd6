"""The `xdsl-escape explain` command."""

import argparse

from xdsl_escape.api import Report
from xdsl_escape.api.passes import explain_passes
from xdsl_escape.api.pipeline import new_context, parse_passes
from xdsl_escape.cli._loading import load_module
from xdsl_escape.cli._options import add_input
from xdsl_escape.cli._output import write_standard_output

SUMMARY = "say what becomes of each allocation of a module, and why"

_FORMATS = {"text": Report.text, "json": Report.json, "dot": Report.dot}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        default="text",
        help="for people, for tools or for Graphviz (default: %(default)s)",
    )


def execute(options: argparse.Namespace) -> None:
    passes = parse_passes(options.pipeline)
    context = new_context()
    report = explain_passes(context, load_module(context, options.file), passes)
    # Like the input, it is UTF-8 whatever the locale.
    write_standard_output(_FORMATS[options.format](report).encode())
