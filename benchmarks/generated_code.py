"""Times the kernels against hand-written C and other compilers.

It checks every checksum, and writes a table and a chart. docs/benchmarks.md has the method.
"""

import argparse
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from contenders import CONTROL, KERNELS, LIMIT, Contender, Runner, Sample, contenders

Results = dict[str, dict[str, Sample]]
"""By kernel, then by contender."""

SIZES = tomllib.loads((KERNELS / "sizes.toml").read_text(encoding="utf-8"))

_SECONDS = 0.2
"""The most for one run. A slower contender gets half the iterations, or a quarter, and so on."""
_CONTROL_SECONDS = 1.0
"""A collector takes a while to settle."""
_SMALLEST_PART = 64

_INK, _BEST, _OURS, _PEER = "#737d88", "#2478f0", "#82aee8", "#959ea8"
_TIMES = "\N{MULTIPLICATION SIGN}"
_STYLES = {
    "obj-optimize": ("xdsl-escape", _BEST),
    "classical": ("ours, classical partial SROA", _OURS),
    "never": ("ours, whole-object SROA", _OURS),
    "no pass": ("ours, LLVM -O3 alone", _OURS),
}


def measure(kernel: str, field: Sequence[Contender], rounds: int) -> dict[str, Sample]:
    """The contenders take turns, so that a busy spell of the machine does not fall on one."""
    full_size = SIZES[kernel]["n"]
    runners = {contender.name: contender.prepare(kernel, full_size) for contender in field}
    checksums = {full_size: SIZES[kernel]["checksum"]}
    witness = field[0].name

    def run(name: str, n: int) -> Sample:
        sample = runners[name](n)
        if n not in checksums:
            checksums[n] = (sample if name == witness else run(witness, n)).checksum
        if sample.checksum != checksums[n]:
            sys.exit(
                f"error: {name} gives {sample.checksum} for {kernel} at {n}, not {checksums[n]}"
            )
        return sample

    # The first contender gives the checksums of the smaller sizes, once it has the recorded one.
    run(witness, full_size)
    seconds = _CONTROL_SECONDS if kernel == CONTROL else _SECONDS
    firsts = {name: first_round(partial(run, name), full_size, seconds) for name in runners}
    samples = {name: [sample] for name, (_, sample) in firsts.items()}
    for _ in range(rounds - 1):
        for name, (n, _) in firsts.items():
            samples[name].append(run(name, n))
    return {name: min(taken, key=lambda it: it.nanoseconds) for name, taken in samples.items()}


def first_round(run: Runner, full_size: int, seconds: float) -> tuple[int, Sample]:
    """The largest size that fits the time, and its sample. A JIT gets faster as the size grows."""
    part = _SMALLEST_PART
    while True:
        sample, tried = run(full_size // part), part
        while part > 1 and sample.nanoseconds * (full_size // (part // 2)) <= seconds * 1e9:
            part //= 2
        if part == tried:
            return full_size // part, sample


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
    control = {kernel: row for kernel, row in results.items() if kernel == CONTROL}
    peaks = control and table(
        "peak MiB", control, lambda it: it.peak_bytes and it.peak_bytes / 2**20, 0
    )
    return "\n".join(
        [
            times,
            table("heap bytes per iteration", results, lambda it: it.heap_bytes, 1),
            table("locks per iteration", results, lambda it: it.locks, 2),
            table("code bytes", results, lambda it: it.code_bytes, 0),
            peaks or "",
        ]
    )


def draw(results: Results, path: Path) -> None:
    """It has no background, and its colours show on a white page and on a dark one."""
    from matplotlib import pyplot

    times = {name: ratios(results, name).values() for name in next(iter(results.values()))}
    means = {name: geometric_mean(each) for name, each in times.items() if name != LIMIT}
    ranking = sorted(means, key=means.__getitem__)
    pyplot.rcParams.update({"svg.hashsalt": "", "font.size": 11, "text.color": _INK})
    figure, axes = pyplot.subplots(figsize=(8.5, 1.2 + 0.38 * len(means)), layout="constrained")
    beside = axes.get_yaxis_transform()
    for row, name in enumerate(ranking):
        label, colour = _STYLES.get(name, (name, _PEER))
        text = {"va": "center"} | ({"color": colour, "weight": "bold"} if colour == _BEST else {})
        axes.barh(row, means[name], color=colour, height=0.66)
        axes.annotate(label, (0, row), (-8, 0), textcoords="offset points", ha="right", **text)
        mean_at = max(means[name], 1), row
        axes.annotate(
            f"{means[name]:.2f}{_TIMES}", mean_at, (6, 0), textcoords="offset points", **text
        )
        axes.text(1, row, f"{max(times[name]):.1f}{_TIMES}", transform=beside, ha="right", **text)
    axes.plot([1, 1], [-0.6, len(means) - 0.5], color=_INK, linestyle=(0, (3, 2)), linewidth=1)
    axes.text(1, -0.75, "hand-written C", ha="center", size=9.5)
    axes.text(1, -0.75, "worst kernel", transform=beside, ha="right", size=9.5)
    axes.set(xlim=(0, 1.32 * max(1, *means.values())), ylim=(len(means) - 0.5, -1.2))
    axes.set_axis_off()
    count = len(times[LIMIT])
    title = f"Run time against hand-written C: geometric mean of {count} kernels, lower is better"
    figure.suptitle(title, size=12, weight="bold")
    figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})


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
    if len(field) > 1 and ratios(results, field[0].name):
        draw(results, options.out / "kernels.svg")


if __name__ == "__main__":
    main()
