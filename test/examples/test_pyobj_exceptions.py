"""`raise` and `try` do what they do in CPython."""

import ast
from pathlib import Path

import pytest
from pyobj import Executable, Rejected, compile_file

from xdsl_escape import api

PROGRAM = Path(__file__).parent / "Inputs" / "exceptions.py"
DIGITS = Path(__file__).parents[2] / "examples" / "pyobj" / "programs" / "digits.py"
FUNCTIONS = (n for n in ast.parse(PROGRAM.read_bytes()).body if isinstance(n, ast.FunctionDef))
ENTRIES = [function.name for function in FUNCTIONS if not function.name.startswith("_")]


def outcome(function, argument):
    """The result, or the name of the exception that got out."""
    try:
        return function(argument)
    except api.Error as error:
        return str(error).split(": ")[2]
    except Exception as error:
        return type(error).__name__


@pytest.mark.parametrize("pipeline", ["", "obj-optimize"])
@pytest.mark.parametrize("entry", ENTRIES)
def test_same_as_cpython(entry, pipeline, in_cpython):
    expected = [outcome(in_cpython(PROGRAM)[entry], n) for n in range(12)]
    with Executable(compile_file(str(PROGRAM), entry), pipeline) as run:
        assert [outcome(run, n) for n in range(12)] == expected


def test_a_loop_that_raises_and_catches_allocates_nothing(in_cpython):
    with Executable(compile_file(str(DIGITS)), count=True) as run:
        assert run(1000) == in_cpython(DIGITS)["run"](1000)
        assert run.program.counters()["heap_allocations"] == 0


def test_an_uncaught_exception_names_its_class_and_its_raise(write):
    file = write("def run(n: int) -> int:\n    if n:\n        raise KeyError\n    return n\n")
    with Executable(compile_file(file)) as run, pytest.raises(api.Error) as raised:
        run(1)
    assert str(raised.value) == "program.py:3:9: error: KeyError"


TRY = "try: n = 1 // n\n    except {}"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise n", "2:11: error: expected an exception, not int"),
        ("raise", "2:5: error: a bare `raise` must be in an `except` clause"),
        (
            "raise KeyError from None",
            "2:5: error: `raise KeyError from None` is outside the subset",
        ),
        (TRY.format("int: pass"), "3:12: error: `int` is not a class of exceptions"),
        (
            TRY.format("KeyError as e: e = e"),
            "3:27: error: `e` is a caught exception, so it is fixed",
        ),
    ],
)
def test_rejections(write, statement, message):
    with pytest.raises(Rejected) as raised:
        compile_file(write(f"def run(n: int) -> int:\n    {statement}\n    return n\n"))
    assert str(raised.value) == f"program.py:{message}"


def test_speculation_is_refused():
    with pytest.raises(Rejected, match="speculative code may not use exceptions"):
        compile_file(str(DIGITS), speculate=True)
