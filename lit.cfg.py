# ruff: noqa: F821 (lit provides `config`)
import ctypes.util
import os
import shutil
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).parent

config.name = "xdsl-escape"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = [".venv", "Inputs", "benchmarks", "build", "examples"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")

# The commands under test are those of the environment that runs lit, activated or not.
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

config.substitutions += [
    ("%examples", str(root / "examples")),
    ("XDSL_ROUNDTRIP", "xdsl-opt %s | xdsl-opt | filecheck %s"),
    ("XDSL_GENERIC_ROUNDTRIP", "xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s"),
]

if ctypes.util.find_library("gc"):
    config.available_features.add("boehm")
if shutil.which("dot"):
    config.available_features.add("graphviz")
if shutil.which("cc"):
    config.available_features.add("cc")
