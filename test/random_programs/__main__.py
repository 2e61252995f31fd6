"""The long run: `python -m random_programs --count 1000`, from the `test` folder."""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from random_programs.generator import generate
from random_programs.oracle import ORIGINAL, Failure, check
from random_programs.shrink import shrink


def _options(argv):
    parser = argparse.ArgumentParser(
        prog="python -m random_programs",
        description="Compare random programs before and after random pipelines.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--start", type=int, default=0, help="the first seed")
    add("--count", type=int, default=100, help="how many seeds")
    add("--native", action="store_true", help="run native code too")
    add("-p", dest="pipeline", help="use these passes in place of random ones")
    add("--timeout", type=float, default=20, help="seconds for each stage of a program")
    add("--shrink", type=float, default=90, help="seconds for shrinking a failure")
    add("--max-failures", type=int, default=3, help="stop after this many")
    add("--out", type=Path, default=Path("build/failures"), help="where failing cases go")
    return parser.parse_args(argv)


def _shrunk(case, failure, options):
    """A small case that fails in the same way, and its own failure."""
    # An edit often makes a loop endless, and waiting for each of those would take too long.
    seconds = options.timeout if failure.kind == "timeout" else min(options.timeout, 2)
    native = failure.stage == "native code"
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
    engine = "native" if failure.stage == "native code" else "interp"
    command = ["xdsl-escape", "run", str(path), "-p", ",".join(case.passes), "--engine", engine]
    header = [shlex.join([*command, "--arg", str(case.argument)]), *str(failure).splitlines()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"// {line}\n" for line in header) + case.text, encoding="utf-8")


def main(argv=None):
    options = _options(argv)
    successes, failures = [], 0
    for seed in range(options.start, options.start + options.count):
        case = generate(seed)
        if options.pipeline is not None:
            case = replace(case, passes=tuple(filter(None, options.pipeline.split(","))))
        verdict = check(case, native=options.native, seconds=options.timeout)
        if not isinstance(verdict, Failure):
            successes.append(verdict)
            continue
        print(f"seed {seed}: {verdict}", flush=True)
        path = options.out / f"seed-{seed}.mlir"
        _write(path, *_shrunk(case, verdict, options))
        print(f"wrote {path}", flush=True)
        failures += 1
        if failures == options.max_failures:
            break
    before = sum(success.allocations_before for success in successes)
    after = sum(success.allocations_after for success in successes)
    print(f"{len(successes)} passed, {failures} failed; heap allocations {before} -> {after}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
