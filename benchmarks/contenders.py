"""How each compiler builds and runs a kernel. Those that are not installed are left out."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from llvmlite.binding import ObjectFileRef

from xdsl_escape import api, cli
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli._reader import read_module
from xdsl_escape.native.compile import _cpus as cpus

KERNELS = Path(__file__).parent / "kernels"
PEERS = Path(__file__).parent / "peers"

CONTROL = "trees"
"""Every object escapes there, so it times the collector, and is left out of the means."""

LIMIT = "limit.c"
PIPELINES = {
    "no pass": "",
    "never": "obj-inline,obj-simplify,obj-partial-sroa{materialize=never},obj-simplify",
    "classical": "obj-inline,obj-simplify,obj-partial-sroa{maybe-virtual=false},obj-simplify",
    "obj-optimize": "obj-optimize",
}

_RUNS = 3
"""As each peer takes the least of."""

_COUNTED_PART = 32

Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Sample:
    """Figures are per iteration, but for the last two. None is for what cannot be measured."""

    checksum: int
    nanoseconds: float
    heap_bytes: float | None
    locks: float | None = None
    code_bytes: int | None = None
    peak_bytes: int | None = None


Runner = Callable[[int], Sample]
"""Runs a kernel for so many iterations."""


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[str, int], Runner]
    """Builds a kernel, given its name and its full size."""


def output_of(command: Command) -> str:
    return subprocess.run(
        [*map(str, command)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def contenders(scratch: Path) -> Iterator[Contender]:
    if clang := shutil.which("clang-22") or shutil.which("clang"):
        flags = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno"]
        # It gets the tuning that ours has.
        flags += ["-mbranches-within-32B-boundaries"] * cpus.pads_jumps("native")
        for feature in cpus.tuning_of("native"):
            flags += ["-Xclang", "-target-feature", "-Xclang", feature]
        output_of([clang, *flags, PEERS / LIMIT, "-lm", "-o", scratch / "limit"])
        yield _peer(LIMIT, [scratch / "limit"])
    for name, pipeline in PIPELINES.items():
        yield _ours(name, pipeline, scratch)
    if shutil.which("javac"):
        output_of(["javac", "--release", "17", "-d", scratch, PEERS / "Kernels.java"])
        options = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::*NoInline"]
        version = _version(["java", "--version"], r"\d+")
        yield _peer(f"Java {version}", ["java", *options, "-cp", scratch, "Kernels"])
        if home := os.environ.get("GRAALVM_HOME"):
            yield _peer("Graal", [Path(home, "bin", "java"), *options, "-cp", scratch, "Kernels"])
    if shutil.which("go"):
        output_of(["go", "build", "-o", scratch / "go", PEERS / "kernels.go"])
        yield _peer(f"Go {_version(['go', 'version'])}", [scratch / "go"])
    if shutil.which("julia"):
        command = ["julia", "--startup-file=no", PEERS / "kernels.jl"]
        yield _peer(f"Julia {_version(['julia', '--version'])}", command)
    if shutil.which("luajit"):
        yield _peer(f"LuaJIT {_version(['luajit', '-v'])}", ["luajit", PEERS / "kernels.lua"])
    if shutil.which("pypy3"):
        version = _version(["pypy3", "--version"], r"(?<=PyPy )\d+\.\d+")
        yield _peer(f"PyPy {version}", ["pypy3", "-B", PEERS / "run_python.py"])


def _version(command: Command, pattern: str = r"\d+\.\d+") -> str:
    return re.findall(pattern, output_of(command))[0]


def _peer(name: str, command: Command) -> Contender:
    def run(kernel: str, n: int) -> Sample:
        printed, peak = _with_peak([*command, kernel, n])
        checksum, nanoseconds, heap = printed.split()
        heap_bytes = None if heap == "-" else float(heap)
        return Sample(int(checksum), float(nanoseconds), heap_bytes, peak_bytes=peak)

    return Contender(name, lambda kernel, _: partial(run, kernel))


def _ours(name: str, pipeline: str, scratch: Path) -> Contender:
    def prepare(kernel: str, full_size: int) -> Runner:
        source, program = KERNELS / f"{kernel}.mlir", scratch / f"{kernel} {name}"
        code = _build(source, pipeline, program) - _empty_program_bytes(scratch)
        heap, locks = _counts(source, pipeline, full_size // _COUNTED_PART)
        peak = _with_peak([program, full_size])[1] if kernel == CONTROL else None

        def run(n: int) -> Sample:
            seconds, checksum = min(_time([program, n]) for _ in range(_RUNS))
            return Sample(checksum, seconds * 1e9 / n, heap, locks, code, peak)

        return run

    return Contender(name, prepare)


def _build(source: Path, pipeline: str, program: Path) -> int:
    """It gives the bytes of the program's code."""
    options = ["-p", pipeline, "--entry", "run", "--cpu", "native"]
    if status := cli.main(["build", str(source), *options, "-o", str(program)]):
        sys.exit(status)
    sections = ObjectFileRef.from_path(str(program)).sections()
    return sum(section.size() for section in sections if section.is_text())


@cache
def _empty_program_bytes(scratch: Path) -> int:
    (source := scratch / "empty.mlir").write_text(
        "func.func @run(%n: i64) -> i64 { return %n : i64 }"
    )
    return _build(source, "", scratch / "empty")


def _counts(source: Path, pipeline: str, n: int) -> tuple[float, float]:
    """Heap bytes and locks per iteration, less the setup. Counting would slow a timed run."""
    module = read_module(new_context(), str(source))
    api.optimize(module, pipeline)
    with api.jit(module, count=True) as program:
        program["run"](0)
        setup = program.counters()
        program["run"](n)
        both = program.counters()
    heap, locks = ((both[key] - 2 * setup[key]) / n for key in ("heap_bytes", "lock_acquisitions"))
    return heap, locks


def _time(command: Command) -> tuple[float, int]:
    """The CPU seconds of the whole process, and the number that it prints."""
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return usage.ru_utime + usage.ru_stime, int(printed)


def _with_peak(command: Command) -> tuple[str, int | None]:
    """By GNU time, since the peak of a child of this process starts at this one's size."""
    if not shutil.which("time"):
        return output_of(command), None
    with tempfile.NamedTemporaryFile("r") as report:
        printed = output_of(["time", "-f", "%M", "-o", report.name, *command])
        return printed, int(report.read()) * 1024
