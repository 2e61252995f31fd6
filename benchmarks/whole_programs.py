"""What `obj-optimize` costs on whole programs: `python benchmarks/whole_programs.py FILE...`.

It runs `xdsl-opt` on each file with no pass and with ours, in turns, and takes the least times.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

_OPERATION = re.compile(r'^ *(?:%[^=\n]+= )?"?[a-z]\w*\.\w', re.MULTILINE)


class Run(NamedTuple):
    seconds: float
    mebibytes: int
    ops: int


def run_xdsl_opt(file: Path, pipeline: str) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        command = [Path(sys.executable).with_name("xdsl-opt"), file, "-p", pipeline]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        if status:
            sys.exit(f"error: xdsl-opt failed on {file}")
        output.seek(0)
        ops = len(_OPERATION.findall(output.read()))
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, ops)


def row(file: Path, repeats: int) -> str:
    turns = [(run_xdsl_opt(file, ""), run_xdsl_opt(file, "obj-optimize")) for _ in range(repeats)]
    plain, optimised = (min(runs) for runs in zip(*turns, strict=True))
    cells = [file.stem, f"{plain.ops:,}", f"{optimised.ops / plain.ops:.2f}"]
    cells += f"{plain.seconds:.1f}", f"{optimised.seconds:.1f}"
    cells += f"{optimised.seconds / plain.seconds:.1f}", f"{optimised.mebibytes:,}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--repeats", type=int, default=3, help="the least time counts")
    options = parser.parse_args()
    print("| program | ops | ops after / before | no pass, s | optimize, s | ratio | peak MiB |")
    print(f"| --- |{' ---: |' * 6}")
    for file in options.files:
        print(row(file, options.repeats), flush=True)


if __name__ == "__main__":
    main()
