"""The command line: `emit`, `explain` and `run`."""

import argparse
import os
import sys
from pathlib import Path

from xdsl.printer import Printer

from xdsl_escape import api

from . import Compiled, Rejected, compile_classes
from .analysis.numbers import fit


def main(argv: list[str] | None = None) -> int:
    options = _parser().parse_intermixed_args(argv)
    classpath = [path for each in options.classpath for path in each.split(os.pathsep)]
    try:
        compiled = compile_classes(classpath, options.entry, jdk=options.jdk)
        for warning in compiled.warnings:
            print(warning, file=sys.stderr)
        if options.command == "emit":
            Printer(print_debuginfo=True).print_op(compiled.module)
            print()
        elif options.command == "explain":
            print(api.explain(compiled.module, options.pipeline).text().rstrip())
        else:
            _run(compiled, options)
    except (Rejected, api.Error) as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("jvmobj", description="Compiles class files to native code.")
    parser.add_argument("command", choices=["emit", "explain", "run"])
    parser.add_argument("arguments", nargs="*", help="numbers, for the entry")
    parser.add_argument("--classpath", action="append", required=True, help="directories and jars")
    parser.add_argument("--entry", required=True, help="a static method, as Class.method")
    parser.add_argument(
        "--jdk", type=Path, help="the JDK's home, if not that of JAVA_HOME or javac"
    )
    parser.add_argument("-p", "--pipeline", default="obj-optimize")
    parser.add_argument("--stats", action="store_true", help="count the heap allocations")
    return parser


def _run(compiled: Compiled, options: argparse.Namespace) -> None:
    if len(options.arguments) != len(compiled.parameters):
        wanted, given = len(compiled.parameters), len(options.arguments)
        raise Rejected(f"{options.entry} takes {wanted} argument(s), not {given}")
    arguments = list(map(_argument, options.arguments, compiled.parameters))
    api.optimize(compiled.module, options.pipeline)
    with api.jit(compiled.module, count=options.stats) as program:
        result = program["run"](*arguments)
        if result is not None:
            print(result, flush=True)
        if options.stats:
            allocations = program.counters()["heap_allocations"]
            print(f"heap allocations: {allocations}", file=sys.stderr)


def _argument(text: str, descriptor: str) -> int | float:
    try:
        if descriptor in ("F", "D"):
            return float(text)
        number = int(text)
    except ValueError:
        raise Rejected(f"the argument {text!r} is not a number of the entry's type") from None
    fits = number in (0, 1) if descriptor == "Z" else fit(descriptor, number).value == number
    if not fits:
        raise Rejected(f"the argument {text} does not fit the entry's type")
    return number


if __name__ == "__main__":
    sys.exit(main())
