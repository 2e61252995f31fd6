"""The options that commands share."""

import argparse

from xdsl_escape.support.heap_options import COLLECTORS, HeapOptions, parse_heap_limit


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the module, or - for standard input")
    parser.add_argument(
        "-p",
        dest="pipeline",
        default="obj-optimize",
        help="passes, written as for xdsl-opt; '' runs none (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-unregistered-dialect",
        action="store_true",
        help="take the ops and types of unknown dialects, in generic form, as unknown code",
    )
    parser.add_argument(
        "--time-passes", action="store_true", help="print the time of each step on stderr"
    )


def add_call(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--entry", metavar="NAME", default="main", help="what to call (default: %(default)s)")
    add(
        "--arg",
        dest="arguments",
        metavar="VALUE",
        action="append",
        default=[],
        help="the entry's next argument",
    )


def add_runtime(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gc",
        choices=COLLECTORS,
        default="builtin",
        help="the collector of native code (default: %(default)s)",
    )
    parser.add_argument(
        "--heap-limit",
        metavar="SIZE",
        help="the most that the heap of native code may take, such as 64M",
    )
    parser.add_argument(
        "--link",
        dest="libraries",
        metavar="LIBRARY",
        action="append",
        default=[],
        help="a library that defines external functions for native code",
    )


def add_backtrace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backtrace",
        action="store_true",
        help="make an error of the program show its chain of calls; calls get slower",
    )


def heap_options(options: argparse.Namespace) -> HeapOptions:
    return HeapOptions(options.gc, parse_heap_limit(options.heap_limit))
