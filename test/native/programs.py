"""Helpers for running programs natively."""

import contextlib
import ctypes.util
import shutil
import tempfile
from pathlib import Path

import pytest

from xdsl_escape import interpreter, native
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli._reader import read_module
from xdsl_escape.support.errors import UserError

INPUTS = Path(__file__).parent / "Inputs"

needs_boehm = pytest.mark.skipif(not ctypes.util.find_library("gc"), reason="needs libgc")
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
_REAL_COLLECTORS = ["builtin", pytest.param("boehm", marks=needs_boehm)]
each_real_collector = pytest.mark.parametrize("gc", _REAL_COLLECTORS)
each_collector = pytest.mark.parametrize("gc", [*_REAL_COLLECTORS, "none"])
each_level = pytest.mark.parametrize("optimize", [True, False], ids=["O3", "O0"])


def parse(text):
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        Path("test.mlir").write_text(text, encoding="utf-8")
        module = read_module(new_context(), "test.mlir")
    verify(module)
    return module


def read(name):
    return (INPUTS / name).read_text(encoding="utf-8")


def run(text, entry="main", arguments=(), **options):
    return native.run(parse(text), entry, arguments, capture=True, **options)


def interpret(text, entry="main", arguments=()):
    return interpreter.run(parse(text), entry, arguments, capture=True)


def failure(text, entry="main", arguments=(), **options):
    with pytest.raises(UserError) as caught:
        run(text, entry, arguments, **options)
    return str(caught.value)
