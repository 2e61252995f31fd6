"""Python's collector is tuned in a process that only compiles, and in no other."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from native.programs import parse

from xdsl_escape import api
from xdsl_escape.support import python_gc

KEY = Path(__file__).parents[1] / "examples" / "cache_key.mlir"


@pytest.mark.parametrize("pipeline", ["obj-optimize", "obj-partial-sroa"])
def test_a_host_keeps_its_collector(monkeypatch, pipeline):
    calls = []
    for name in ("set_threshold", "collect", "disable", "freeze"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: calls.append(name))
    api.optimize(parse(KEY.read_text()), pipeline)
    assert calls == []


@pytest.mark.parametrize(
    ("program", "is_tuned"),
    [
        (["xdsl-opt"], True),
        (["python", "-m", "xdsl.tools.xdsl_opt"], True),
        (["xdsl-escape", "explain"], True),
        (["python", "-m", "xdsl_escape", "explain"], True),
        (["python", "-c", "from xdsl.xdsl_opt_main import *; xDSLOptMain().run()"], False),
    ],
)
def test_only_the_commands_collect_rarely(tmp_path, program, is_tuned):
    spy = "import gc, sys; gc.set_threshold = lambda *values: print(*values, file=sys.stderr)"
    (tmp_path / "sitecustomize.py").write_text(spy)
    executable, *words = program
    ended = subprocess.run(
        [Path(sys.executable).with_name(executable), *words, KEY, "-p", "obj-optimize"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        check=True,
        text=True,
    )
    assert (str(python_gc._ALLOCATIONS_BETWEEN_COLLECTIONS) in ended.stderr) == is_tuned
