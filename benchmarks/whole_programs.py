"""Runs the same class files on us and on JVMs: `python benchmarks/whole_programs.py [FOLDER]`.

FOLDER holds Java sources and a `sizes.toml`, in which `Name = 1000` asks for the static method
`long Name.run(1000)`. It needs javac and GNU time. Every run must give the first JVM's checksum.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean
from typing import NamedTuple

from contenders import PEERS, Command

ROOT = Path(__file__).parents[1]
OPT, ESCAPE = (Path(sys.executable).with_name(name) for name in ("xdsl-opt", "xdsl-escape"))

_OPERATION = re.compile(r'^ *(?:%[^=\n]+= )?"?[a-z]\w*\.\w', re.MULTILINE)
# The share of the heap that remains means little for a program that hardly allocates.
_FEWEST_HEAP_BYTES = 10**6
_COMPILATIONS = 2


class Run(NamedTuple):
    seconds: float
    mebibytes: int
    printed: str


@dataclass(frozen=True)
class Side:
    """A program with no pass, or with `obj-optimize`."""

    compiling: Run
    ops: int
    heap_bytes: int
    collected_bytes: int
    executable: Path


@dataclass(frozen=True)
class Row:
    name: str
    sides: Sequence[Side]
    runs: Sequence[Run]
    """The fastest of each side."""
    jvm_seconds: Sequence[float]

    @property
    def heap_share(self) -> float:
        return self.sides[1].heap_bytes / max(self.sides[0].heap_bytes, 1)

    @property
    def collected_share(self) -> float:
        return self.sides[1].collected_bytes / max(self.sides[0].collected_bytes, 1)

    @property
    def compile_ratio(self) -> float:
        return self.sides[1].compiling.seconds / self.sides[0].compiling.seconds

    def over_jvm(self, side: int) -> float:
        return self.runs[side].seconds / min(self.jvm_seconds)


def execute(*command: str | Path | int) -> Run:
    """GNU time measures it, since the peak of a child of this process starts at this one's size."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed: Command = ["time", "-f", "%U %S %M", "-o", report.name, *command]
        ended = subprocess.run([*map(str, timed)], stdout=subprocess.PIPE, text=True, cwd=ROOT)
        if ended.returncode:
            sys.exit(f"error: this failed: {' '.join(map(str, command))}")
        user, system, kibibytes = report.read().split()
    return Run(float(user) + float(system), int(kibibytes) // 1024, ended.stdout)


def prepare(module: Path, pipeline: str, n: int) -> Side:
    compiling = min(execute(OPT, module, "-p", pipeline) for _ in range(_COMPILATIONS))
    stem = module.with_name(f"{module.stem}-{pipeline}")
    compiled, executable, counters = (Path(f"{stem}.{end}") for end in ("mlir", "exe", "json"))
    compiled.write_text(compiling.printed, encoding="utf-8")
    as_it_is = [compiled, "-p", "", "--entry", "run"]
    execute(ESCAPE, "build", *as_it_is, "--cpu", "native", "-o", executable)
    execute(ESCAPE, "run", *as_it_is, "--arg", n, "--stats-json", counters)
    counted, ops = json.loads(counters.read_text()), len(_OPERATION.findall(compiling.printed))
    return Side(compiling, ops, counted["heap_bytes"], counted["collected_bytes"], executable)


def measure(name: str, n: int, scratch: Path, jvms: Sequence[str], rounds: int) -> Row:
    front_end = [sys.executable, "-m", "examples.jvmobj", "emit", "--classpath", scratch]
    module = scratch / f"{name}.mlir"
    module.write_text(execute(*front_end, "--entry", f"{name}.run").printed, encoding="utf-8")
    sides = [prepare(module, pipeline, n) for pipeline in ("", "obj-optimize")]
    harness = ["-XX:+UseSerialGC", "-cp", scratch, "Harness", name, n]
    answers = [execute(java, *harness).printed.split()[-3:] for java in jvms]
    turns = [[execute(side.executable, n) for side in sides] for _ in range(rounds)]
    checksums = {run.printed.split()[-1] for turn in turns for run in turn}
    if len(checksums := checksums | {checksum for checksum, _, _ in answers}) > 1:
        sys.exit(f"error: {name} gives different checksums: {', '.join(sorted(checksums))}")
    fastest = [min(runs) for runs in zip(*turns, strict=True)]
    return Row(name, sides, fastest, [float(seconds) for _, seconds, _ in answers])


def cells(row: Row) -> Iterator[str]:
    before, after = row.sides
    yield from (row.name, f"{before.ops:,} → {after.ops:,}")
    yield f"{after.compiling.seconds:.1f} ({row.compile_ratio:.1f})"
    yield " → ".join(f"{side.heap_bytes / 10**6:,.1f}" for side in row.sides)
    yield " → ".join(f"{side.collected_bytes / 10**6:,.0f}" for side in row.sides)
    yield " → ".join(str(run.mebibytes) for run in row.runs)
    yield " → ".join(f"{run.seconds:.2f}" for run in row.runs)
    yield from (f"{seconds:.2f}" for seconds in row.jvm_seconds)
    yield f"{row.over_jvm(1):.2f}"


def summary(rows: Sequence[Row]) -> Iterator[str]:
    for side, name in enumerate(("With no pass", "With obj-optimize")):
        ratio = geometric_mean(row.over_jvm(side) for row in rows)
        yield f"{name}, the geometric mean over the fastest JVM is {ratio:.2f}."
    if rows := [row for row in rows if row.sides[0].heap_bytes >= _FEWEST_HEAP_BYTES]:
        yield f"On average {mean(row.heap_share for row in rows):.1%} of the heap bytes remain."
        yield f"Collections free {mean(row.collected_share for row in rows):.1%} of what they did."


def _jvms(options: Sequence[str]) -> Mapping[str, str]:
    return {option.partition("=")[0]: option.split("=", 1)[-1] for option in options or ["java"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "benchmarks" / "java")
    parser.add_argument(
        "--java", action="append", metavar="NAME=PATH", help="a JVM to compare with"
    )
    parser.add_argument("--only", action="append", metavar="NAME", help="a program to run")
    parser.add_argument("--rounds", type=int, default=5, help="the least time counts")
    options = parser.parse_args()
    sizes = tomllib.loads((options.folder / "sizes.toml").read_text(encoding="utf-8"))
    if unknown := sorted(set(options.only or ()) - sizes.keys()):
        parser.error(f"sizes.toml has no {', '.join(unknown)}")
    jvms, rows = _jvms(options.java), list[Row]()
    heads = [
        "program",
        "ops",
        "optimising, s (over reading)",
        "heap MB",
        "collected MB",
        "peak MiB",
        "run, s",
        *jvms,
        "ratio",
    ]
    print(f"| {' | '.join(heads)} |\n| --- |{' ---: |' * (len(heads) - 1)}")
    with tempfile.TemporaryDirectory() as scratch:
        sources = options.folder.resolve().rglob("*.java")
        execute("javac", "-g", "-nowarn", "-d", scratch, PEERS / "Harness.java", *sources)
        for name in options.only or sizes:
            rows.append(measure(name, sizes[name], Path(scratch), [*jvms.values()], options.rounds))
            print(f"| {' | '.join(cells(rows[-1]))} |", flush=True)
    print("", *summary(rows), sep="\n")


if __name__ == "__main__":
    main()
