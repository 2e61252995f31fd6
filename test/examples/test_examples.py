"""Each example gives the same result, and allocates as stated, on both engines."""

import json
from pathlib import Path

import pytest

from xdsl_escape.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
CLASSICAL = "obj-partial-sroa{maybe-virtual=false}"

RUNS = [
    ("point.mlir", "", 499500, 1001),
    ("point.mlir", "obj-partial-sroa", 499500, 0),
    ("point.mlir", "obj-optimize", 499500, 0),
    ("cache_key.mlir", "", 4500, 1000),
    ("cache_key.mlir", CLASSICAL, 4500, 1000),
    ("cache_key.mlir", "obj-partial-sroa", 4500, 10),
    ("cache_key.mlir", "obj-optimize", 4500, 10),
]


@pytest.mark.parametrize("engine", ["interp", "native"])
@pytest.mark.parametrize(("name", "pipeline", "result", "allocations"), RUNS)
def test_example(capfd, tmp_path, engine, name, pipeline, result, allocations):
    stats = tmp_path / "stats.json"
    options = ["-p", pipeline, "--engine", engine, "--arg", "1000", "--stats-json", str(stats)]
    assert main(["run", str(EXAMPLES / name), *options]) == 0
    assert capfd.readouterr().out == f"{result}\n"
    assert json.loads(stats.read_text())["heap_allocations"] == allocations
