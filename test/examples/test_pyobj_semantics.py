"""Compiled code does what CPython does, and stops where CPython raises."""

import itertools
import math
from pathlib import Path

import pytest
from pyobj import Executable, compile_file

from xdsl_escape import api

LANGUAGE = Path(__file__).parent / "Inputs" / "language.py"
PIPELINES = ["", "obj-optimize"]

INTEGERS = [0, 1, -1, 2, -3, 7, 63, 64, 65, -64, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.5, -2.75, 2.0**53, 2.0**63, -(2.0**63), 1e308, math.inf, math.nan]

ON_INTEGERS = [
    *(f"a {operator} b" for operator in ["+", "-", "*", "//", "%", ">>", "&", "|", "^"]),
    *("a << (b % 200 - 5)", "a // 7", "a // -7", "a // -1", "a % 7", "a % -7", "a % -1", "a // 0"),
    *("a << 3", "a << 64", "a >> 70", "-a", "~a", "abs(a)", "min(a, b)", "max(a, b)"),
]
ON_FLOATS = [
    *(f"a {operator} b" for operator in "+-*/"),
    *(f"float(int(a {operator} b))" for operator in ["==", "!=", "<", "<=", ">", ">="]),
    *("-a", "abs(a)", "min(a, b)", "max(a, b)", "math.sqrt(a)", "a or b", "([a] * 2)[1]"),
    "([-0.0] * 2)[1]",
]


def chooser(expressions, a, b, result):
    """A program whose first argument picks the expression."""
    cases = "".join(
        f"    if case == {case}:\n        return {expression}\n"
        for case, expression in enumerate(expressions)
    )
    header = f"import math\ndef run(case: int, a: {a}, b: {b}) -> {result}:\n"
    return f"{header}{cases}    return {result}(0)\n"


def outcome(function, *arguments):
    """Text, so that NaN equals itself and the two zeros differ."""
    try:
        return repr(function(*arguments))
    except api.Error as error:
        return str(error).split(": ")[2]
    except (ArithmeticError, ValueError) as error:
        return type(error).__name__


def assert_agree(compiled, reference, expressions, firsts, seconds):
    with Executable(compiled) as run:
        for (case, text), a, b in itertools.product(enumerate(expressions), firsts, seconds):
            assert outcome(run, case, a, b) == outcome(reference, case, a, b), (text, a, b)


def test_integers_are_right_modulo_64_bits(write, in_cpython):
    file = write(chooser(ON_INTEGERS, "int", "int", "int"))
    exact = in_cpython(file)["run"]

    def wrapped(*arguments):
        return (exact(*arguments) + 2**63) % 2**64 - 2**63

    assert_agree(compile_file(file), wrapped, ON_INTEGERS, INTEGERS, INTEGERS)


@pytest.mark.parametrize(
    ("expressions", "firsts", "seconds", "result"),
    [
        (ON_INTEGERS, INTEGERS, INTEGERS, "int"),
        (["a / b"], [*INTEGERS, 2**53 + 1], [*INTEGERS, 3], "float"),
        (["int(b)", "int(a == b)", "int(a > b)"], [*INTEGERS, 2**53 + 1], FLOATS, "int"),
    ],
)
def test_speculation_is_exact(write, in_cpython, expressions, firsts, seconds, result):
    file = write(chooser(expressions, "int", type(seconds[0]).__name__, result))
    compiled = compile_file(file, speculate=True)
    assert_agree(compiled, in_cpython(file)["run"], expressions, firsts, seconds)


def test_floats(write, in_cpython):
    file = write(chooser(ON_FLOATS, "float", "float", "float"))
    assert_agree(compile_file(file), in_cpython(file)["run"], ON_FLOATS, FLOATS, FLOATS)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_statements_and_classes(pipeline, in_cpython):
    reference = in_cpython(LANGUAGE)["run"]
    with Executable(compile_file(str(LANGUAGE)), pipeline) as run:
        for case, n in itertools.product(range(6), range(10)):
            assert run(case, n) == reference(case, n), (case, n)


def test_every_way_out_of_a_with_unlocks():
    """`locks` has one `continue` within one lock, and a `return` and a `break` within two."""
    module = compile_file(str(LANGUAGE)).module
    assert sum(op.name == "obj.unlock" for op in module.walk()) == 1 + 2 + 2 + 2


FAILING = """\
class Box:
    item: int
    def get(self) -> int:
        return self.item
def run(n: int) -> int:
    box = Box() if n == 0 else None
    items = [4, 5] if n != 9 else None
    {}
    return 1
"""
NO_ATTRIBUTE = "AttributeError: 'NoneType' object has no attribute"
OUT_OF_RANGE = "IndexError: list index out of range"


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    ("statement", "bad", "column", "error"),
    [
        ("n = box.item", 1, 9, f"{NO_ATTRIBUTE} 'item'"),
        ("box.item = 2", 1, 5, f"{NO_ATTRIBUTE} 'item'"),
        ("box.get()", 1, 5, f"{NO_ATTRIBUTE} 'get'"),
        ("n = items[n]", 2, 9, OUT_OF_RANGE),
        ("items[n] = 0", -3, 5, OUT_OF_RANGE),
        ("n = len(items)", 9, 9, "TypeError: expected a list, not None"),
        ("with locked(box): pass", 1, 5, "TypeError: None cannot be locked"),
        ("n = 1 % (n - 1)", 1, 9, "ZeroDivisionError: integer division or modulo by zero"),
        ("n = int(n * 1e19)", 1, 9, "OverflowError: cannot convert this float to a 64-bit integer"),
        ("assert n < 1, 'too big'", 1, 5, "AssertionError: too big"),
    ],
)
def test_a_failed_guard_stops_at_its_line(write, pipeline, statement, bad, column, error):
    """Also where nothing uses the result, so that the access itself is optimised away."""
    with Executable(compile_file(write(FAILING.format(statement))), pipeline) as run:
        assert run(0) == 1
        with pytest.raises(api.Error) as raised:
            run(bad)
    assert str(raised.value) == f"program.py:8:{column}: error: {error}"
