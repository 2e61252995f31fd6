"""Measures programs that load modules against the same ones as a closed world.

    python benchmarks/loadable.py [FILE.mlir=N ...]

Each file is a further program, of which `@run(N)` is timed. Times are least CPU times.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser

from xdsl_escape import api
from xdsl_escape.api.pipeline import new_context

EXAMPLE = Path(__file__).parents[1] / "examples" / "plugin"
TRIPS, PERIOD, FUNCTIONS, REPEATS = 100_000_000, 1_000_000, 200, 7


def parse(text: str) -> ModuleOp:
    return Parser(new_context(), text).parse_module()


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name: str, text: str, run: Callable[[api.Program], object]) -> None:
    """Prints the time to compile and to run. The two programs take turns."""
    programs: list[api.Program] = []
    closed, loadable, externals = parse(text), parse(text), {"poll": lambda _: None}

    def compile_closed() -> None:
        api.optimize(closed)
        programs.append(api.jit(closed, externals=externals))

    def compile_loadable() -> None:
        programs.append(api.jit(loadable, externals=externals, loadable=True))

    compiling = seconds(compile_closed), seconds(compile_loadable)
    if run(programs[0]) != run(programs[1]):
        sys.exit(f"{name}: the results differ")
    rounds = [[seconds(lambda p=p: run(p)) for p in programs] for _ in range(REPEATS)]
    before, after = map(min, zip(*rounds, strict=True))
    print(
        f"{name}: compiles in {compiling[0]:.1f} s closed and {compiling[1]:.1f} s loadable, "
        f"and runs in {before:.3f} s and {after:.3f} s ({after / before:.2f} times)"
    )


def load_into_a_chain() -> None:
    """Loads the example's plug-in into a program where one function of many has the invoke."""
    chain = "".join(
        f"""func.func @f{n}(%x: i64) -> i64 attributes {{no_inline}} {{
          %y = func.call @{f"f{n + 1}" if n + 5 < FUNCTIONS else "once"}(%x) : (i64) -> i64
          %z = arith.addi %x, %y : i64
          func.return %z : i64
        }}"""
        for n in range(FUNCTIONS - 4)
    )
    once = """func.func @once(%x: i64) -> i64 attributes {no_inline} {
      %y = func.call @run(%x, %x) : (i64, i64) -> i64
      func.return %y : i64
    }"""
    module = parse((EXAMPLE / "host.mlir").read_text() + chain + once)
    plugin = parse((EXAMPLE / "recorder.mlir").read_text())
    start = time.process_time()
    program = api.jit(module, externals={"poll": lambda _: None}, loadable=True)
    compiled = time.process_time()
    recompiled = [one.function for one in program.load(plugin)]
    print(
        f"{FUNCTIONS} functions: compiles in {compiled - start:.1f} s, and a load recompiles "
        f"{recompiled} in {time.process_time() - compiled:.1f} s"
    )


def run_example(program: api.Program) -> int:
    program["start"]()
    return program["run"](TRIPS, PERIOD)


if __name__ == "__main__":
    compare("plugin", (EXAMPLE / "host.mlir").read_text(), run_example)
    load_into_a_chain()
    for file, size in (argument.rsplit("=", 1) for argument in sys.argv[1:]):
        path = Path(file)
        compare(path.stem, path.read_text(), lambda p, n=int(size): p["run"](n))
