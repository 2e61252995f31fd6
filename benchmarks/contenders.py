"""How each compiler builds and runs a kernel. Those that are not installed are left out."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from llvmlite.binding import ObjectFileRef

KERNELS = Path(__file__).parent / "kernels"
PEERS = Path(__file__).parent / "peers"

LIMIT = "limit.c"
PIPELINES = {
    "no pass": "",
    "never": "obj-inline,obj-simplify,obj-partial-sroa{materialize=never},obj-simplify",
    "classical": "obj-inline,obj-simplify,obj-partial-sroa{maybe-virtual=false},obj-simplify",
    "obj-optimize": "obj-optimize",
}

_RUNS = 3
"""As each peer takes the least of."""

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


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[str, int], Callable[[], Sample]]
    """Builds a kernel, and gives what runs it for that many iterations."""


def output_of(command: Command) -> str:
    return subprocess.run(
        [*map(str, command)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def contenders(scratch: Path) -> Iterator[Contender]:
    if clang := shutil.which("clang-22") or shutil.which("clang"):
        flags = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno"]
        output_of([clang, *flags, PEERS / LIMIT, "-lm", "-o", scratch / "limit"])
        yield _peer(LIMIT, [scratch / "limit"])
    for name, pipeline in PIPELINES.items():
        yield _ours(name, pipeline, scratch)
    if shutil.which("javac"):
        output_of(["javac", "-d", scratch, PEERS / "Kernels.java"])
        options = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::*NoInline"]
        version = _version(["java", "--version"], r"\d+")
        yield _peer(f"Java {version}", ["java", *options, "-cp", scratch, "Kernels"])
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
        checksum, nanoseconds, heap = output_of([*command, kernel, n]).split()
        return Sample(int(checksum), float(nanoseconds), None if heap == "-" else float(heap))

    return Contender(name, lambda kernel, n: lambda: run(kernel, n))


def _ours(name: str, pipeline: str, scratch: Path) -> Contender:
    def xdsl_escape(command: str, file: Path, *options: str | Path | int) -> None:
        common = [file, "-p", pipeline, "--entry", "run", "--gc", "boehm"]
        output_of([sys.executable, "-m", "xdsl_escape", command, *common, *options])

    def text_bytes(file: Path) -> int:
        xdsl_escape("build", file, "--cpu", "native", "--emit", "obj", "-o", scratch / "object")
        sections = ObjectFileRef.from_path(str(scratch / "object")).sections()
        return sum(section.size() for section in sections if section.is_text())

    (empty := scratch / "empty.mlir").write_text(
        "func.func @run(%n: i64) -> i64 { return %n : i64 }"
    )
    runtime_bytes = text_bytes(empty)

    def prepare(kernel: str, n: int) -> Callable[[], Sample]:
        source, program = KERNELS / f"{kernel}.mlir", scratch / f"{kernel} {name}"
        xdsl_escape("build", source, "--cpu", "native", "-o", program)
        # Counting adds code, so it has a run of its own.
        xdsl_escape("run", source, "--arg", n, "--stats-json", scratch / "counts")
        counts = json.loads((scratch / "counts").read_text())
        heap, locks = counts["heap_bytes"] / n, counts["lock_acquisitions"] / n
        code = text_bytes(source) - runtime_bytes
        peak = _peak_bytes([program, n], scratch / "peak")

        def run() -> Sample:
            seconds, checksum = min(_time([program, n]) for _ in range(_RUNS))
            return Sample(checksum, seconds * 1e9 / n, heap, locks, code, peak)

        return run

    return Contender(name, prepare)


def _time(command: Command) -> tuple[float, int]:
    """The CPU seconds of the whole process, and the number that it prints."""
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return usage.ru_utime + usage.ru_stime, int(printed)


def _peak_bytes(command: Command, report: Path) -> int | None:
    """By GNU time, since the peak of a child of this process starts at this one's size."""
    if not shutil.which("time"):
        return None
    output_of(["time", "-f", "%M", "-o", report, *command])
    return int(report.read_text()) * 1024
