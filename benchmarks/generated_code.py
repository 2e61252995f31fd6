"""Times the kernels against hand-written C and other compilers.

It checks every checksum, and writes a table and a chart. docs/benchmarks.md has the method.
"""

import argparse
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean

from contenders import KERNELS, LIMIT, PIPELINES, Contender, Sample, contenders

Results = dict[str, dict[str, Sample]]
"""By kernel, then by contender."""

SIZES = tomllib.loads((KERNELS / "sizes.toml").read_text(encoding="utf-8"))
CONTROL = "trees"
"""Every object escapes there, so it times the collector, and is left out of the means."""


def measure(kernel: str, field: Sequence[Contender], rounds: int) -> dict[str, Sample]:
    """The contenders take turns, so that a busy spell of the machine does not fall on one."""
    n, checksum = SIZES[kernel]["n"], SIZES[kernel]["checksum"]
    runs = {contender.name: contender.prepare(kernel, n) for contender in field}
    samples: dict[str, list[Sample]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            samples[name].append(sample := run())
            if sample.checksum != checksum:
                sys.exit(f"error: {name} gives {sample.checksum} for {kernel}, not {checksum}")
    return {name: min(taken, key=lambda it: it.nanoseconds) for name, taken in samples.items()}


def ratios(results: Results, name: str) -> dict[str, float]:
    """Time over that of hand-written C, for the kernels that count."""
    return {
        kernel: row[name].nanoseconds / row[LIMIT].nanoseconds
        for kernel, row in results.items()
        if kernel != CONTROL and LIMIT in row
    }


def table(
    title: str, results: Results, figure: Callable[[Sample], float | None], digits: int
) -> str:
    first = next(iter(results.values()))
    names = [name for name, sample in first.items() if figure(sample) is not None]
    rows = [[title, *names], ["---", *["---:"] * len(names)]]
    for kernel, row in results.items():
        rows.append([f"`{kernel}`", *(f"{figure(row[name]):,.{digits}f}" for name in names)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def report(results: Results) -> str:
    times = table("ns per iteration", results, lambda it: it.nanoseconds, 2)
    names = next(iter(results.values()))
    if ratios(results, next(iter(names))):
        means = (geometric_mean(ratios(results, name).values()) for name in names)
        times += f"| mean over `{LIMIT}` | {' | '.join(f'{mean:.2f}' for mean in means)} |\n"
    return "\n".join(
        [
            times,
            table("heap bytes per iteration", results, lambda it: it.heap_bytes, 1),
            table("locks per iteration", results, lambda it: it.locks, 2),
            table("code bytes", results, lambda it: it.code_bytes, 0),
            table("peak MiB", results, lambda it: it.peak_bytes and it.peak_bytes / 2**20, 0),
        ]
    )


def draw(results: Results, path: Path) -> None:
    from matplotlib import pyplot

    times = {name: [*ratios(results, name).values()] for name in next(iter(results.values()))}
    del times[LIMIT]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.35 * len(times)), layout="constrained")
    ranking = sorted(times, key=lambda name: -geometric_mean(times[name]))
    for row, name in enumerate(ranking):
        mean = geometric_mean(times[name])
        colour = "#2a6fdb" if name in PIPELINES else "#999999"
        axes.barh(row, mean - 1, left=1, color=colour, height=0.6)
        axes.plot(times[name], [row] * len(times[name]), "|", color="black", alpha=0.5)
        axes.annotate(f"{mean:.2f}", (1.01, row), xycoords=("axes fraction", "data"), va="center")
    axes.set_yticks(range(len(ranking)), [f"ours, {n}" if n in PIPELINES else n for n in ranking])
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Time over hand-written C. A bar is the geometric mean, and a tick one kernel.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the kernels against other compilers.")
    add = parser.add_argument
    add("kernels", nargs="*", metavar="KERNEL", help="which to run (default: all)")
    add(
        "--only", action="append", metavar="NAME", help="a column to keep, or the start of its name"
    )
    add("--rounds", type=int, default=3, help="turns for each column (default: %(default)s)")
    add("--out", type=Path, default=Path("build/benchmarks"), help="(default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.kernels) - SIZES.keys():
        parser.error(f"there is no kernel {min(unknown)}")
    kernels, wanted = options.kernels or list(SIZES), tuple(options.only or [""])

    results: Results = {}
    with tempfile.TemporaryDirectory() as scratch:
        field = [it for it in contenders(Path(scratch)) if it.name.startswith(wanted)]
        if not field or options.rounds < 1:
            parser.error("there is nothing to measure")
        for number, kernel in enumerate(kernels, 1):
            print(f"[{number}/{len(kernels)}] {kernel}", file=sys.stderr)
            results[kernel] = measure(kernel, field, options.rounds)
    print(text := report(results))
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "kernels.md").write_text(text, encoding="utf-8")
    if ratios(results, field[0].name):
        draw(results, options.out / "kernels.svg")


if __name__ == "__main__":
    main()
