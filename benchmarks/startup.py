"""Times `xdsl-escape run` on each kernel at a tiny size: `python benchmarks/startup.py`."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

REPEATS = 5
KERNELS = sorted((Path(__file__).parent / "kernels").glob("*.mlir"))

EMPTY_OPT = "from xdsl.tools.xdsl_opt import main; main()"
# All that llvmlite asks of LLVM goes through one method, in a child process too.
RUN = """
import mmap, sys, time
from llvmlite.binding.ffi import _lib_fn_wrapper as wrapper
from xdsl_escape.__main__ import main

spent, call = memoryview(mmap.mmap(-1, 8)).cast("d"), wrapper.__call__

def timed(*arguments):
    start = time.process_time()
    result = call(*arguments)
    spent[0] += time.process_time() - start
    return result

wrapper.__call__ = timed
status = main()
print(spent[0])
sys.exit(status)
"""


def run(script: str, *arguments: str) -> tuple[float, str]:
    """CPU seconds from start to finish, and the output. Bytecode is cached, as pip leaves it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", script, *arguments]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output(command, input="builtin.module {}", env=environment, text=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output


def one_turn(kernel: Path) -> tuple[float, ...]:
    empty, _ = run(EMPTY_OPT)
    total, output = run(RUN, "run", str(kernel), "-p", "obj-optimize", "--entry=run", "--arg=10")
    llvm = float(output.split()[-1])
    return total, llvm, empty, (total - llvm) / empty


def main() -> None:
    print("| kernel | run, s | in LLVM, s | empty xdsl-opt, s | rest / empty |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for kernel in KERNELS:
        turns = [one_turn(kernel) for _ in range(REPEATS)]
        figures = (f"{median(column):.2f}" for column in zip(*turns, strict=True))
        print(f"| `{kernel.stem}` | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
