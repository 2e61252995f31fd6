"""Can the random programs find faults? `python -m random_programs.mutants`, from `test`.

Each mutant is a copy of the plugin with one rule of `faults.py` broken. The seed that caught it
last time runs first, and then others until one fails.
"""

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from random_programs.faults import MUTANTS
from random_programs.snippets import Sources, read_sources

SOURCE = Path(__file__).parents[2] / "xdsl_escape"

# These show that the mutant is not valid code, and not that its fault was found.
_BROKEN = re.compile(r"\b(Attribute|Import|Indentation|Name|Syntax|Type|UnboundLocal)Error at")


def first_failure(judge, package, start, count):
    """Returns the first seed that fails with this copy of the plugin and how, or None."""
    with tempfile.TemporaryDirectory() as out:
        run = subprocess.run(
            [sys.executable, "-m", *judge.split(), f"--start={start}", f"--count={count}"]
            + ["--max-failures=1"]
            + ["--shrink=0"] * judge.startswith("random_programs ")
            + [f"--out={out}"] * judge.startswith(("random_programs ", "loading ")),
            cwd=Path(__file__).parents[1],
            env=os.environ | {"PYTHONPATH": str(package.parent)},
            stdout=subprocess.PIPE,
            text=True,
        )
    if found := re.search(r"^seed (\d+): (.*)", run.stdout, re.M):
        return int(found[1]), found[2]
    run.check_returncode()
    return None


def hunt(mutant, sources, count):
    """Returns whether the mutant was caught, and a report."""
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(SOURCE, Path(folder, SOURCE.name))
        for right, wrong in mutant.edits:
            file, tree = sources.replace(right, wrong)
            (package / file).write_text(ast.unparse(tree), encoding="utf-8")
            sources = Sources(sources.trees | {file: tree})
        failure = first_failure(mutant.judge, package, mutant.seed, 1)
        failure = failure or (count and first_failure(mutant.judge, package, 0, count))
    if not failure:
        return False, "NOT CAUGHT"
    seed, how = failure
    if _BROKEN.search(how):
        return False, f"BROKEN: {how}"
    if first_failure(mutant.judge, SOURCE, seed, 1):
        return False, f"seed {seed} FAILS WITHOUT THE MUTANT"
    advice = "" if seed == mutant.seed else f" (the table still says {mutant.seed})"
    return True, f"seed {seed}{advice}: {how}"


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m random_programs.mutants")
    parser.add_argument("--count", type=int, default=1000, help="the most seeds for a search")
    parser.add_argument("--only", default="", help="the mutants whose fault has this text")
    options = parser.parse_args(argv)
    mutants = [mutant for mutant in MUTANTS if options.only in mutant.fault]
    sources, caught = read_sources(SOURCE), 0
    for mutant in mutants:
        is_caught, report = hunt(mutant, sources, options.count)
        print(f"{mutant.fault}: {report}", flush=True)
        caught += is_caught
    print(f"{caught} of {len(mutants)} caught")
    return 1 if caught < len(mutants) else 0


if __name__ == "__main__":
    sys.exit(main())
