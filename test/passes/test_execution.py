"""Runs the functions of the lit tests before and after the pipeline of their first RUN line.

`// EXEC: (1, 10) allocates 1, locks 0` above a function calls it with those arguments. Results and
output must be the same as before, and the counts must be exact. `locks` may be left out.
"""

import re
import shlex
from functools import cache
from pathlib import Path

import pytest

from xdsl_escape import interpreter
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.cli._reader import read_module

CALL = re.compile(r"// EXEC: \((.*)\) allocates (\d+)(?:, locks (\d+))?")


def calls():
    for path in sorted(Path(__file__).parent.rglob("*.mlir")):
        text = path.read_text(encoding="utf-8")
        for line in re.finditer(r"// EXEC.*", text):
            function = re.compile(r"^func\.func @(\w+)", re.M).search(text, line.end())[1]
            given, allocations, locks = CALL.fullmatch(line[0]).groups()
            arguments = [float(word) if "." in word else int(word) for word in given.split(",")]
            counts = {"heap_allocations": int(allocations)}
            if locks is not None:
                counts["lock_acquisitions"] = int(locks)
            name = f"{path.parent.name}.{path.stem}.{function}({given})"
            yield pytest.param(path, function, arguments, counts, id=name)


@cache
def after(pipeline, path):
    context = new_context()
    module = read_module(context, str(path))
    apply_passes(context, module, parse_passes(pipeline))
    return module


@pytest.mark.parametrize(("path", "function", "arguments", "counts"), list(calls()))
def test_call(path, function, arguments, counts):
    def run(pipeline):
        return interpreter.run(after(pipeline, path), function, arguments, capture=True)

    before = run("obj-verify")
    words = shlex.split(re.search(r"// RUN: (.*)", path.read_text(encoding="utf-8"))[1])
    passes = words[words.index("-p") + 1]
    for pipeline in (passes, f"{passes},obj-simplify"):
        outcome = run(pipeline)
        assert (outcome.results, outcome.output) == (before.results, before.output)
        assert {name: getattr(outcome.counters, name) for name in counts} == counts
