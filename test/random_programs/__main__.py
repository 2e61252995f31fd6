"""The long run: `python -m random_programs --count 1000`, from the `test` folder."""

import argparse
import os
import shlex
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from random_programs.generator import generate
from random_programs.oracle import ORIGINAL, Failure, check, parse
from random_programs.shrink import shrink
from random_programs.unknown import Unknown
from xdsl_escape.support.heap_options import COLLECTORS, HeapOptions


def _options(argv):
    parser = argparse.ArgumentParser(
        prog="python -m random_programs",
        description="Compare random programs before and after random pipelines.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--start", type=int, default=0, help="the first seed")
    add("--count", type=int, default=100, help="how many seeds")
    add("--step", type=int, default=1, help="from each seed to the next")
    add("--native", type=int, default=10, help="one seed in this many runs natively too; 0: none")
    add("--gc", choices=COLLECTORS, default="builtin", help="the collector of native code")
    add("--collect-every", type=int, default=3, metavar="N", help="force collections; 0: never")
    add("-p", dest="pipeline", help="use these passes in place of random ones")
    add("--jobs", type=int, default=os.cpu_count(), help="programs at a time")
    add("--timeout", type=float, default=120, help="seconds for each stage of a program")
    add("--shrink", type=float, default=90, help="seconds for shrinking a failure")
    add("--max-failures", type=int, default=3, help="stop after this many")
    add("--out", type=Path, default=Path("build/failures"), help="where failing cases go")
    return parser.parse_args(argv)


def _try(options, seed):
    case = generate(seed)
    if options.pipeline is not None:
        case = replace(case, passes=tuple(filter(None, options.pipeline.split(","))))
    heap = HeapOptions(options.gc, collect_every=options.collect_every)
    native = heap if options.native and seed % options.native == 0 else None
    verdict = check(case, native=native, seconds=options.timeout)
    if isinstance(verdict, Failure):
        _write(options.out / f"seed-{seed}.mlir", *_shrunk(case, verdict, native, options))
    return verdict


def _shrunk(case, failure, native, options):
    """A small case that fails in the same way, and its own failure."""
    # An edit often makes a loop endless, and waiting for each of those would take too long.
    seconds = options.timeout if failure.kind == "timeout" else min(options.timeout, 5)
    latest = failure

    def still_fails(candidate):
        nonlocal latest
        verdict = check(candidate, native=native, seconds=seconds)
        alike = isinstance(verdict, Failure) and replace(verdict, detail=failure.detail) == failure
        latest = verdict if alike else latest
        return alike

    if failure.stage != ORIGINAL:
        case = shrink(case, still_fails, options.shrink)
    return case, latest


def _write(path, case, failure):
    command = ["xdsl-escape", "check", str(path), "-p", ",".join(case.passes), "--verdicts"]
    header = [shlex.join([*command, "--arg", str(case.argument)]), *str(failure).splitlines()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"// {line}\n" for line in header) + case.text, encoding="utf-8")
    if "unknown" in case.text and failure.stage != ORIGINAL:
        Unknown(module := parse(case.text))
        path.with_suffix(".as-passes-see-it.mlir").write_text(f"{module!s}\n", encoding="utf-8")


def main(argv=None):
    options = _options(argv)
    seeds = range(options.start, options.start + options.count * options.step, options.step)
    successes, failures = [], 0
    with ProcessPoolExecutor(options.jobs, get_context("fork")) as pool:
        for seed, verdict in zip(seeds, pool.map(partial(_try, options), seeds), strict=True):
            if isinstance(verdict, Failure):
                print(f"seed {seed}: {verdict}\nsee {options.out}/seed-{seed}.mlir", flush=True)
                failures += 1
            else:
                successes.append(verdict)
            if failures == options.max_failures:
                pool.shutdown(cancel_futures=True)
                break
            if (done := len(successes) + failures) % 500 == 0:
                print(f"{done} of {len(seeds)}", flush=True)
    before = sum(success.allocations_before for success in successes)
    after = sum(success.allocations_after for success in successes)
    errors = sum(success.ends_in_an_error for success in successes)
    print(f"{len(successes)} passed, {failures} failed; heap allocations {before} -> {after}")
    print(f"{errors} of those that passed end in an error")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
