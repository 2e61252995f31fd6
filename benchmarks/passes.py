"""Times the passes alone on large programs, beside xDSL's parser: `python benchmarks/passes.py`.

Each program is parsed in a process of its own, and each pass runs in a fork of that process.
"""

import argparse
import resource
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import harmonic_mean
from typing import NamedTuple, TypeVar

from large_programs import KINDS, program
from xdsl.parser import Parser

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import new_context, parse_passes
from xdsl_escape.support.python_gc import collect_rarely

PASSES = ("obj-partial-sroa", "obj-optimize")
GROWTH = 10
PROBE_SECONDS = 0.02

_T = TypeVar("_T")
_job: Callable[[], object]


class Cost(NamedTuple):
    probes: float
    """Its time, in units that follow the machine's speed."""
    seconds: float
    kibibytes: int
    """What it adds to the peak size of the process, together with the module."""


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


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """In probes and in seconds. A shared machine's speed drifts, so it is sampled all along."""
    probes: list[float] = []

    def probe(*_: object) -> None:
        start = time.thread_time()
        sum(len(str(number)) for number in range(2000))
        probes.append(time.thread_time() - start)

    signal.signal(signal.SIGALRM, probe)
    start = time.thread_time()
    signal.setitimer(signal.ITIMER_REAL, PROBE_SECONDS, PROBE_SECONDS)
    probe()
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = time.thread_time() - start - sum(probes)
    return seconds / harmonic_mean(probes), seconds


def cost_of(work: Callable[[], object], module_kibibytes: int = 0) -> Cost:
    floor = peak_kibibytes()
    return Cost(*timed(work), module_kibibytes + peak_kibibytes() - floor)


def measure(kind: str, ops: int) -> dict[str, Cost]:
    context, modules = new_context(), []
    passes = parse_passes(",".join(PASSES))
    Parser(context, program(kind, 100)).parse_module()
    text = program(kind, ops)
    parsing = cost_of(lambda: modules.append(Parser(context, text).parse_module()))
    steps = {one.name: partial(one.apply, context, modules[0]) for one in passes}
    steps["verify"] = partial(verify, modules[0])
    costs = {
        name: in_fork(partial(cost_of, step, parsing.kibibytes)) for name, step in steps.items()
    }
    return {"parse": parsing, **costs}


def least(kind: str, ops: int, repeats: int) -> dict[str, Cost]:
    print(f"{kind}, {ops:,} ops", file=sys.stderr)
    runs = [in_fork(lambda: measure(kind, ops)) for _ in range(repeats)]
    return {step: min(run[step] for run in runs) for step in runs[0]}


def row(kind: str, small: dict[str, Cost], large: dict[str, Cost]) -> str:
    def growth(step: str) -> str:
        return f"{large[step].probes / small[step].probes:.1f}"

    cells = [f"`{kind}`", f"{large['parse'].seconds:.0f}", growth("parse"), growth("verify")]
    for name in PASSES:
        shares = (costs[name].probes / costs["parse"].probes for costs in (small, large))
        memory = large[name].kibibytes / small[name].kibibytes
        cells += ", ".join(f"{share:.2f}" for share in shares), growth(name), f"{memory:.1f}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--ops", type=int, default=2_000, help="the smaller size")
    parser.add_argument("--repeats", type=int, default=1, help="the least time counts")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"unknown kind {min(unknown)}")

    collect_rarely()  # As the commands do.
    columns = ["program", "parse, s", "parse ×", "verify ×"]  # noqa: RUF001
    for name in ("SROA", "optimize"):
        columns += f"{name} / parse", "time ×", "memory ×"  # noqa: RUF001
    print(f"| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}")
    for kind in options.kinds or KINDS:
        small = least(kind, options.ops, options.repeats)
        print(row(kind, small, least(kind, GROWTH * options.ops, options.repeats)), flush=True)


if __name__ == "__main__":
    main()
