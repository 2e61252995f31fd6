"""Times the passes alone on large programs, beside xDSL's parser: `python benchmarks/passes.py`.

Each program is parsed in a process of its own, and each pass runs in a fork of that process.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple, TypeVar

from large_programs import KINDS, program
from xdsl.parser import Parser

from xdsl_escape.analysis.verify import verify
from xdsl_escape.api._pipeline import new_context, parse_passes

PASSES = ("obj-partial-sroa", "obj-optimize")
GROWTH = 10

_T = TypeVar("_T")
_job: Callable[[], object]


class Cost(NamedTuple):
    seconds: float
    kibibytes: int
    """The most that the process has held, the module included, beyond its imports."""


def _run_job() -> object:
    return _job()


def in_fork(job: Callable[[], _T]) -> _T:
    """A closure cannot be sent to a process, but one can be inherited."""
    global _job
    _job = job
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(_run_job).result()


def peak_kibibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(kind: str, ops: int) -> dict[str, Cost]:
    context, modules = new_context(), []
    passes = parse_passes(",".join(PASSES))
    Parser(context, program(kind, 100)).parse_module()
    floor, text = peak_kibibytes(), program(kind, ops)

    def cost(work: Callable[[], object]) -> Cost:
        start = time.process_time()
        work()
        return Cost(time.process_time() - start, peak_kibibytes() - floor)

    costs = {"parse": cost(lambda: modules.append(Parser(context, text).parse_module()))}
    costs["verify"] = in_fork(lambda: cost(lambda: verify(modules[0])))
    for one in passes:
        costs[one.name] = in_fork(lambda one=one: cost(lambda: one.apply(context, modules[0])))
    return costs


def least(kind: str, ops: int, repeats: int) -> dict[str, Cost]:
    print(f"{kind}, {ops:,} ops", file=sys.stderr)
    runs = [in_fork(lambda: measure(kind, ops)) for _ in range(repeats)]
    return {step: min(run[step] for run in runs) for step in runs[0]}


def row(kind: str, small: dict[str, Cost], large: dict[str, Cost]) -> str:
    def growth(step: str) -> str:
        return f"{large[step].seconds / small[step].seconds:.1f}"

    cells = [f"`{kind}`", f"{large['parse'].seconds:.0f}", growth("parse"), growth("verify")]
    for name in PASSES:
        shares = (costs[name].seconds / costs["parse"].seconds for costs in (small, large))
        memory = large[name].kibibytes / small[name].kibibytes
        cells += ", ".join(f"{share:.2f}" for share in shares), growth(name), f"{memory:.1f}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--ops", type=int, default=10_000, help="the smaller size")
    parser.add_argument("--repeats", type=int, default=1, help="the least time counts")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"unknown kind {min(unknown)}")

    columns = ["program", "parse, s", "parse ×", "verify ×"]  # noqa: RUF001
    for name in ("SROA", "optimize"):
        columns += f"{name} / parse", "time ×", "memory ×"  # noqa: RUF001
    print(f"| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}")
    for kind in options.kinds or KINDS:
        small = least(kind, options.ops, options.repeats)
        print(row(kind, small, least(kind, GROWTH * options.ops, options.repeats)), flush=True)


if __name__ == "__main__":
    main()
