"""The long run: `python -m loading --count 1000`, from the `test` folder."""

import argparse
import gc
import multiprocessing
import os
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from random_programs.oracle import parse

from loading.comparing import compare, valid_split
from xdsl_escape import api
from xdsl_escape.checking.baseline import Difference
from xdsl_escape.support.heap_options import COLLECTORS, HeapOptions

_FORKING = multiprocessing.get_context("fork")

_WARM_UP = """obj.class @A {}
func.func @f() -> !obj.ref {
  %a = obj.alloc @A
  func.return %a : !obj.ref
}"""


def _options(argv):
    parser = argparse.ArgumentParser(
        prog="python -m loading",
        description="Compare random programs that load modules with the same programs whole.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--start", type=int, default=0, help="the first seed")
    add("--count", type=int, default=100, help="how many seeds")
    add("--gc", choices=COLLECTORS, default="builtin", help="the collector")
    add("--collect-every", type=int, default=3, metavar="N", help="force collections; 0: never")
    add("--jobs", type=int, default=os.cpu_count(), help="programs at a time")
    add("--timeout", type=float, default=300, help="seconds for each program")
    add("--max-failures", type=int, default=3, help="stop after this many")
    add("--out", type=Path, default=Path("build/failures"), help="where failing cases go")
    return parser.parse_args(argv)


def _report(seed, heap, sender):
    gc.disable()  # The process is short-lived, and a collection would copy its parent's pages.
    try:
        sender.send(compare(*valid_split(seed), heap))
    except Difference as difference:
        sender.send(f"it differs: {difference}")
    except Exception as error:
        sender.send(f"{type(error).__name__} at\n{traceback.format_exc(-8)}")


def _try(seed, heap, seconds):
    """The counts of what happened, or the text of a failure. A crash or a hang is one too."""
    receiver, sender = _FORKING.Pipe(duplex=False)
    child = _FORKING.Process(target=_report, args=(seed, heap, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else f"no answer in {seconds} seconds"
    except EOFError:
        child.join()
        return f"exit status {child.exitcode}"
    finally:
        child.kill()
        child.join()
        receiver.close()


def _write(seed, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, module in enumerate(valid_split(seed)[0].modules):
        (folder / f"seed-{seed}.{number}.mlir").write_text(f"{module!s}\n", encoding="utf-8")


def main(argv=None):
    options = _options(argv)
    heap = HeapOptions(options.gc, collect_every=options.collect_every)
    # Each child would otherwise import the placement passes and load the runtime.
    api.jit(parse(_WARM_UP), gc=options.gc, loadable=True).close()
    totals, passed, failed = Counter(), 0, 0
    seeds = range(options.start, options.start + options.count)
    with ProcessPoolExecutor(options.jobs, _FORKING) as pool:
        verdicts = pool.map(partial(_try, heap=heap, seconds=options.timeout), seeds)
        for seed, verdict in zip(seeds, verdicts, strict=True):
            if isinstance(verdict, Counter):
                totals, passed = totals + verdict, passed + 1
            else:
                failed += 1
                print(f"seed {seed}: {verdict}\nsee {options.out}/seed-{seed}.*.mlir", flush=True)
                with suppress(Exception):  # The failure may be that there is no split.
                    _write(seed, options.out)
            if failed == options.max_failures:
                pool.shutdown(cancel_futures=True)
                break
            if (passed + failed) % 25 == 0:
                print(f"{passed + failed} of {options.count}: {dict(totals)}", flush=True)
    print(f"{passed} passed, {failed} failed: {dict(totals)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
