"""Can the random programs find faults? `python -m random_programs.mutants`, from `test`.

Each mutant is a copy of the plugin with one soundness rule broken. Random programs run on it, with
the pass that relies on that rule, until one fails.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).parents[2] / "xdsl_escape"


class Mutant(NamedTuple):
    fault: str
    pipeline: str
    file: str
    right: str
    wrong: str


_SROA, _FLOWS = "obj-partial-sroa", "analysis/points_to/constraints.py"
MUTANTS = (
    Mutant(
        "a rebuilt object is not locked again",
        _SROA,
        "passes/obj_partial_sroa/_rewrite/_recipes.py",
        "for _ in range(depth):",
        "for _ in range(0):",
    ),
    Mutant(
        "a rebuilt cycle is not closed",
        _SROA,
        "passes/obj_partial_sroa/_rewrite/_recipes.py",
        "link is not None and link >= index",
        "False",
    ),
    Mutant(
        "a join keeps the lock depth of its first path",
        _SROA,
        "passes/obj_partial_sroa/_plan/_merge.py",
        "depth if joined.slots.get(to, depth) == depth else None",
        "joined.slots.get(to, depth)",
    ),
    Mutant(
        "any two virtual objects are the same",
        _SROA,
        "passes/obj_partial_sroa/_plan/_transfer.py",
        "left.slots == right.slots",
        "bool(left.slots) == bool(right.slots)",
    ),
    Mutant(
        "a copy takes no references along",
        "obj-forward,obj-stack-promote",
        _FLOWS,
        "self._copy(op, meaning.reference, ANY_FAMILY, result)",
        "pass",
    ),
    Mutant(
        "a callee never stores one argument in another",
        "obj-stack-promote",
        _FLOWS,
        "self._store(store, families, Reason(op, evidence=evidence.get(link)))",
        "link.container.kind is Kind.ARGUMENT or self._store(store, families, Reason(op))",
    ),
    Mutant(
        "unknown code keeps nothing",
        "obj-stack-promote",
        _FLOWS,
        "if i not in uncaptured], why)",
        "if False], why)",
    ),
    Mutant(
        "unknown code writes nothing that it does not keep",
        "obj-forward",
        _FLOWS,
        "self._access(op, EVERY_EFFECT & ~Effect.FREE, container, ANY_FAMILY)",
        "self._access(op, Effect.READ, container, ANY_FAMILY)",
    ),
    Mutant(
        "a shared object's locks can go",
        "obj-elide-locks",
        "passes/obj_elide_locks/_plan/_covered.py",
        "if is_private(objects, region.within) and",
        "if",
    ),
    Mutant(
        "cells with different bases never overlap",
        "obj-forward",
        "passes/obj_forward/_plan/cells.py",
        "if not self.flows.may_share(cell.nodes, other.nodes, self.flows.outlasting):",
        "if cell.name.base is not other.name.base:",
    ),
    Mutant(
        "a store is dead if the function returns first",
        "obj-forward",
        "passes/obj_forward/_plan/stores.py",
        " or (is_shared and not successors)",
        "",
    ),
    Mutant(
        "a copy can be its original while others hold that",
        "obj-forward",
        "passes/obj_forward/_plan/copies.py",
        "return not any(objects & self._reach(points_to.nodes_of(value)) for value in others)",
        "return True",
    ),
    Mutant(
        "a slot can be taken again while its last object is live",
        "obj-stack-promote",
        "passes/obj_stack_promote/_plan/__init__.py",
        "if site.node & self._timeline.carried:",
        "if False:",
    ),
    Mutant(
        "an invoke has one target",
        "obj-inline",
        "analysis/calls/dispatch.py",
        "Dispatch(arms[:-1], arms[-1][0])",
        "Dispatch([], arms[-1][0])",
    ),
    Mutant(
        "an unused op takes its error with it",
        "obj-simplify",
        "analysis/cfg/dead_code.py",
        "find_doubts(graph, (op for op in graph.meanings if op not in live))",
        "find_doubts(graph, ())",
    ),
    Mutant(
        "a replaced reference is never null",
        _SROA,
        "passes/obj_partial_sroa/_plan/_transfer.py",
        "path.steps.append(s.Require(is_present, r.Report(NULL)))",
        "path.steps.append(s.Require(TRUE, r.Report(NULL)))",
    ),
)


def first_failure(mutant, count):
    """The seed and how it failed, or None."""
    with tempfile.TemporaryDirectory() as folder:
        file = shutil.copytree(SOURCE, Path(folder, SOURCE.name)) / mutant.file
        text = file.read_text(encoding="utf-8")
        file.write_text(text.replace(mutant.right, mutant.wrong), encoding="utf-8")
        command = [sys.executable, "-m", "random_programs", "-p", mutant.pipeline, "--out", folder]
        printed = subprocess.run(
            [*command, f"--count={count}", "--native=0", "--shrink=0", "--max-failures=1"],
            env=os.environ | {"PYTHONPATH": folder},
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
    found = re.search(r"^seed (\d+: .*)", printed, re.M)
    return found and found[1]


def main():
    parser = argparse.ArgumentParser(prog="python -m random_programs.mutants")
    parser.add_argument("--count", type=int, default=1000, help="the most seeds for each mutant")
    parser.add_argument("--only", default="", help="the mutants whose fault has this text")
    options = parser.parse_args()
    mutants = [mutant for mutant in MUTANTS if options.only in mutant.fault]
    caught = 0
    for mutant in mutants:
        failure = first_failure(mutant, options.count)
        print(f"{mutant.fault}: {f'seed {failure}' if failure else 'NOT CAUGHT'}", flush=True)
        caught += failure is not None
    print(f"{caught} of {len(mutants)} caught")
    return caught < len(mutants)


if __name__ == "__main__":
    sys.exit(main())
