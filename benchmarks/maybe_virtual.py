"""Times native code with maybe-virtual objects on and off: `python benchmarks/maybe_virtual.py`.

Each program is a loop, `@run(iterations, ...)`. It reads the process's CPU clock itself, just
before and after that call, so compilation is not timed and collection is.

Three builds take turns: off, on, and off again. The last is the same code as the first, so the
ratio between those two is noise.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr, i64

from xdsl_escape import native
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.cli._entry import find_entry
from xdsl_escape.cli._reader import read_module
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.outcome import Outcome

PROGRAMS = Path(__file__).parent / "programs"
ON = "obj-partial-sroa,obj-simplify"
OFF = "obj-partial-sroa{maybe-virtual=false},obj-simplify"

CLOCKS_PER_SECOND = 1_000_000
TRIAL_ITERATIONS = 200_000

# These programs take a second argument: how often in 100 their object escapes.
TAKE_A_RATE = ("escape_in_loop", "inner_loop", "many_accesses", "two_escapes_in_loop")
RATES = (1, 50, 90, 100)


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    arguments: tuple[int, ...] = ()


def cases() -> list[Case]:
    found: list[Case] = []
    for path in sorted(PROGRAMS.glob("*.mlir")):
        rates = RATES if path.stem in TAKE_A_RATE else ()
        variants = [Case(f"{path.stem} {rate}%", path, (rate,)) for rate in rates]
        found += variants or [Case(path.stem, path)]
    return found


def build(case: Case, pipeline: str) -> ModuleOp:
    """The optimised module, with an entry `@timed` that gives the result and two clock readings."""
    context = new_context()
    module = read_module(context, str(case.path))
    apply_passes(context, module, parse_passes(pipeline))

    run = find_entry(module, "run")
    # In line, LLVM would be free to move a loop with no effects past the clock.
    run.attributes["no_inline"] = UnitAttr()
    timed = func.FuncOp("timed", (run.function_type.inputs.data, [i64] * 3))
    start = func.CallOp("clock", [], [i64])
    call = func.CallOp("run", timed.args, [i64])
    end = func.CallOp("clock", [], [i64])
    timed.body.block.add_ops([start, call, end, func.ReturnOp(call, start, end)])
    module.body.block.add_ops([func.FuncOp.external("clock", [], [i64]), timed])
    return module


def execute(module: ModuleOp, case: Case, iterations: int, *, count: bool = False) -> Outcome:
    arguments = [iterations, *case.arguments]
    return native.run(module.clone(), "timed", arguments, count=count)


def seconds(outcome: Outcome) -> float:
    _, start, end = outcome.results
    return max(end - start, 1) / CLOCKS_PER_SECOND


def measure(case: Case, repeats: int, duration: float) -> list[str]:
    """A row of the table."""
    off, on = build(case, OFF), build(case, ON)
    counted = [execute(module, case, TRIAL_ITERATIONS, count=True) for module in (off, on)]
    allocations = [outcome.counters.heap_allocations / TRIAL_ITERATIONS for outcome in counted]
    trial = seconds(execute(off, case, TRIAL_ITERATIONS))
    iterations = max(round(TRIAL_ITERATIONS * duration / trial), 1)

    builds = [off, on, off]
    outcomes: list[list[Outcome]] = [[] for _ in builds]
    for repeat in range(repeats):
        for turn in range(len(builds)):
            index = (repeat + turn) % len(builds)
            outcomes[index].append(execute(builds[index], case, iterations))
    results = {outcome.results[0] for runs in outcomes for outcome in runs}
    if len(results) > 1:
        sys.exit(f"error: {case.name} gives different results: {sorted(results)}")

    first, tagged, again = (min(map(seconds, runs)) * 1e9 / iterations for runs in outcomes)
    figures = [*allocations, first, tagged, tagged / first, again / first]
    return [case.name, *(f"{figure:.2f}" for figure in figures)]


def print_row(cells: list[str]) -> None:
    name, *figures = cells
    print(f"| {name:<24} |", *(f"{figure:>10} |" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time maybe-virtual objects on against off.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="run only programs whose name contains one")
    add("--repeats", type=int, default=9, help="runs of each build (default: %(default)s)")
    add("--seconds", type=float, default=0.1, help="length of a run (default: %(default)s)")
    options = parser.parse_args()
    if options.repeats < 1 or options.seconds <= 0:
        parser.error("--repeats and --seconds must be positive")
    chosen = [case for case in cases() if any(name in case.name for name in options.names or [""])]
    if not chosen:
        parser.error("no program has such a name")

    print_row(["program", "allocs off", "allocs on", "ns off", "ns on", "on / off", "off / off"])
    print_row(["---", *["---:"] * 6])
    try:
        for case in chosen:
            print_row(measure(case, options.repeats, options.seconds))
    except UserError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
