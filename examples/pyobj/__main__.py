"""The command line: `emit`, `explain` and `run`."""

import argparse
import sys

from xdsl.printer import Printer

from xdsl_escape import api

from . import Compiled, Executable, Handover, Rejected, compile_file


def main(argv: list[str] | None = None) -> int:
    options = _parser().parse_intermixed_args(argv)
    try:
        compiled = compile_file(options.file, options.entry, speculate=options.speculate)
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
    parser = argparse.ArgumentParser("pyobj", description="Compiles typed Python to native code.")
    parser.add_argument("command", choices=["emit", "explain", "run"])
    parser.add_argument("file")
    parser.add_argument("arguments", nargs="*", type=number, help="for the entry function")
    parser.add_argument("--entry", default="run", help="the function to start at")
    parser.add_argument("--speculate", action="store_true", help="finish in Python on overflow")
    parser.add_argument("-p", "--pipeline", default="obj-optimize")
    parser.add_argument("--gc", choices=["builtin", "boehm", "none"], default="builtin")
    parser.add_argument("--stats", action="store_true", help="count the heap allocations")
    return parser


def number(text: str) -> int | float:
    if text in ("True", "False"):
        return text == "True"
    try:
        return int(text)
    except ValueError:
        return float(text)


def _run(compiled: Compiled, options: argparse.Namespace) -> None:
    def report(handover: Handover) -> None:
        where = f"{compiled.file}:{handover.point.line}"
        print(f"{where}: an integer outgrew 64 bits, so Python takes over", file=sys.stderr)

    with Executable(
        compiled, options.pipeline, gc=options.gc, count=options.stats, on_handover=report
    ) as executable:
        result = executable(*options.arguments)
        sys.set_int_max_str_digits(0)
        print(result, flush=True)
        if options.stats:
            allocations = executable.program.counters()["heap_allocations"]
            print(f"heap allocations: {allocations}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
