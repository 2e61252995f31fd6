"""The passes and the command give the same bytes however Python orders its sets."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from random_programs.generator import generate

PIPELINE = "obj-partial-sroa,obj-simplify,obj-verify"


def test_output_does_not_depend_on_the_hash_seed():
    programs = "\n// -----\n".join(generate(seed).text for seed in range(5))

    def optimize(hash_seed):
        return subprocess.run(
            [sys.executable, "-m", "xdsl.tools.xdsl_opt", "--split-input-file", "-p", PIPELINE],
            input=programs,
            env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    first = optimize(1)
    assert "_virtual" in first, "these programs no longer make a tag"
    assert optimize(2) == first
    assert optimize(3) == first


ROOT = Path(__file__).parents[2]
SOURCES = [
    "test/passes/obj-flatten-calls/classes.mlir",
    "test/passes/obj-inline/dispatch.mlir",
    "test/passes/obj-zone-promote/structures.mlir",
]
EVERY_OUTPUT = """
import sys
from pathlib import Path
from xdsl_escape import api
from xdsl_escape.cli import main
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli._reader import read_module

product, program, *sources = sys.argv[1:]
for number, source in enumerate(sources):
    report = api.explain(module := read_module(new_context(), source))
    Path(f"{number}.txt").write_text(f"{module}{report.text()}{report.json()}{report.dot()}")
assert main(["build", program, "--gc", "none", "--emit", product, "-o", "built"]) == 0
assert main(["run", program, "--arg", "300", "--profile", "profile", "--stats-json", "stats"]) == 0
"""


def test_every_output_of_the_whole_pipeline(tmp_path):
    """Each process has its own addresses too, by which ops and values are hashed."""

    def outputs(hash_seed):
        (folder := tmp_path / str(hash_seed)).mkdir()
        files = [ROOT / name for name in ("examples/cache_key.mlir", *SOURCES)]
        subprocess.run(
            [sys.executable, "-c", EVERY_OUTPUT, "exe" if shutil.which("cc") else "obj", *files],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": str(hash_seed), "PYTHONUTF8": "1"},
            check=True,
        )
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    first = outputs(1)
    assert len(first) == len(SOURCES) + 3
    assert outputs(2) == first
