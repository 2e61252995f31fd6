# ruff: noqa: F821 (lit provides `config`)
import ctypes.util
import os
import shutil
import sys
from importlib.metadata import version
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

# A test that requires `xdsl-0.68` runs on that version and on later ones.
minor = int(version("xdsl").split(".")[1])
config.available_features.update(f"xdsl-0.{older}" for older in range(minor + 1))

if ctypes.util.find_library("gc"):
    config.available_features.add("boehm")
if shutil.which("dot"):
    config.available_features.add("graphviz")
if shutil.which("cc"):
    config.available_features.add("cc")

# Debian puts the version in the names of MLIR's tools.
mlir = {name: shutil.which(f"{name}-22") for name in ("mlir-opt", "mlir-translate")}
if all(mlir.values()):
    config.available_features.add("mlir")
    config.substitutions += [(f"%{name}", path) for name, path in mlir.items()]

for architecture in ("aarch64", "riscv64"):
    triple, qemu = f"{architecture}-linux-gnu", f"qemu-{architecture}"
    if shutil.which(f"{triple}-gcc") and shutil.which(qemu):
        config.available_features.add(qemu)
        config.substitutions.append((f"%{qemu}", f"{qemu} -L /usr/{triple}"))
