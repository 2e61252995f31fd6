"""What is outside the subset is refused in one line, with its place."""

import pytest
from pyobj import Rejected, compile_file
from pyobj.__main__ import main

PRELUDE = """\
class Box:
    item: int
    def __init__(self, item: int) -> None:
        self.item = item
    def bump(self) -> None:
        self.item += 1
count = 0
def tick() -> None:
    global count
    count += 1
"""
RUN = "def run(n: int) -> int:\n    box = Box(n)\n    {}\n    return n\n"
OUTSIDE = "is outside the subset"

# The text of line 13, the column, and the reason.
STATEMENTS = [
    ("n = 'one'", 9, "values of type str are outside the subset"),
    ("n = 9223372036854775808", 9, "this integer does not fit in 64 bits"),
    ("n = 1.5", 5, "expected int, not float"),
    ("n = n ** 2", 9, f"`n ** 2` on int and int {OUTSIDE}"),
    ("n += True", 5, f"`n += True` on int and bool {OUTSIDE}"),
    ("x = 1.5 // 2", 9, f"`1.5 // 2` on float and int {OUTSIDE}"),
    ("x = box == box", 9, f"`box == box` on Box and Box {OUTSIDE}"),
    ("x = {n: n}", 9, f"`{{n: n}}` {OUTSIDE}"),
    ("x = [n for n in range(3)]", 9, f"`[n for n in range(3)]` {OUTSIDE}"),
    ("x = [n][1:]", 9, f"`[n][1:]` {OUTSIDE}"),
    ("x = []", 9, "`[]` has no element type, and lists cannot grow"),
    ("[n].append(n)", 5, "list[int] has no method `append`"),
    ("x = [n, box]", 9, "int and Box have no common type"),
    ("x = [None] * n; y: list[Box] = x", 21, "expected list[Box], not list[None]"),
    ("x = None; x = box", 15, "`x` starts as None, so it needs a type there"),
    ("x: int | None = None", 8, f"the type `int | None` {OUTSIDE}"),
    ("n: float = 1.0", 5, "`n` already has the type int"),
    ("n = x; x = 1", 9, "`x` is not assigned on every path to here"),
    ("n = missing", 9, "`missing` is not a variable"),
    ("box.size = 1", 5, "Box declares no field `size`"),
    ("box.bump(n)", 5, "`Box.bump` takes 0 argument(s), not 1"),
    ("Box(1.0)", 5, "expected int, not float"),
    ("Box(item=1)", 5, f"`Box(item=1)` {OUTSIDE}"),
    ("box.__init__(1)", 5, f"`box.__init__(1)` {OUTSIDE}"),
    ("print(n)", 5, "`print` is not a function or class of this file"),
    ("x = math.sin(1.0)", 9, f"`math.sin` {OUTSIDE}"),
    ("len = 1", 5, "`len` is built in and cannot be redefined"),
    ("for i in n: pass", 5, "expected a list, not int"),
    (
        "for i in range(0, 9, n): pass",
        26,
        "the step of a range must be an integer literal other than 0",
    ),
    ("with box: pass", 5, f"`with box:` {OUTSIDE}"),
    ("del n", 5, f"`del n` {OUTSIDE}"),
    ("def inner() -> None: pass", 5, f"`def inner() -> None:` {OUTSIDE}"),
    ("break", 5, "'break' outside loop"),
    ("return", 5, "expected int, not None"),
]

# What follows the prelude, and the message.
DECLARATIONS = [
    ("import os", f"11:1: error: `import os` {OUTSIDE}"),
    ("table = Box(1)", "11:9: error: a global must start as a literal"),
    ("def tick() -> None: pass", "11:1: error: `tick` is defined twice"),
    ("def f(n) -> int: return n", "11:7: error: `n` needs a type"),
    ("def f(n: int): pass", "11:1: error: `f` needs a return type"),
    (
        "def f(n: int = 1) -> None: pass",
        "11:1: error: parameters must be plain ones, without defaults",
    ),
    ("@cache\ndef f() -> None: pass", "11:2: error: the only decorator is `noinline`"),
    ("def f(n: int) -> int:\n    if n: return 1", "11:1: error: `f` may end without a `return`"),
    (
        "def f(n: int) -> int:\n    for i in range(n): pass\n    return i",
        "13:12: error: `i` is not assigned on every path to here",
    ),
    ("class A(dict): pass", "11:1: error: a class may have one base, which is defined above it"),
    ("class A(Box):\n    item: int", "12:5: error: `item` is defined twice"),
    (
        "class A(Box):\n    def bump(self) -> int: return 1",
        "12:5: error: `A.bump` must have the types of `Box.bump`",
    ),
    (
        "class A:\n    def __bool__(self) -> bool: return False",
        "12:5: error: only `__init__` may start with two underscores",
    ),
]


def rejection(file, *arguments, **options):
    with pytest.raises(Rejected) as raised:
        compile_file(file, *arguments, **options)
    return str(raised.value)


@pytest.mark.parametrize(("statement", "column", "reason"), STATEMENTS)
def test_a_statement(write, statement, column, reason):
    file = write(PRELUDE + RUN.format(statement))
    assert rejection(file) == f"program.py:13:{column}: error: {reason}"


@pytest.mark.parametrize(("text", "message"), DECLARATIONS)
def test_a_declaration(write, text, message):
    assert rejection(write(f"{PRELUDE}{text}\n{RUN.format('pass')}")) == f"program.py:{message}"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (
            "box.bump()",
            "6:9: error: under speculation, a callee may change only objects that it made",
        ),
        ("tick()", "10:5: error: speculative code may not use the global variable `count`"),
    ],
)
def test_an_effect_that_python_would_repeat_or_miss(write, statement, message):
    file = write(PRELUDE + RUN.format(statement))
    compile_file(file)
    assert rejection(file, speculate=True) == f"program.py:{message}"


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("def run(:", [], "program.py:1:9: error: invalid syntax"),
        ("", [], "program.py:1:1: error: there is no function `run` to start at"),
        (
            "def run(n: list[int]) -> int: return 1",
            [],
            "program.py:1:1: error: the entry `run` must take and return numbers",
        ),
        (
            f"def run(n: int) -> int: return {'+'.join('n' * 900)}",
            ["1"],
            "program.py:1:1: error: the program is nested too deeply",
        ),
        ("def run(n: int) -> int: return n", ["1.5"], "error: `run` takes (int), not (float)"),
        (
            "def run(n: int) -> int: return n",
            [str(2**63)],
            "error: an argument does not fit in 64 bits",
        ),
        (
            "def run(n: int) -> int: return [1][n]",
            ["-2"],
            "program.py:1:32: error: IndexError: list index out of range",
        ),
    ],
    ids=["syntax", "no entry", "entry type", "depth", "argument type", "argument size", "guard"],
)
def test_the_command_prints_one_line(write, capfd, text, arguments, message):
    assert main(["run", write(text), *arguments]) == 1
    assert capfd.readouterr() == ("", f"{message}\n")


def test_a_missing_file(tmp_path):
    file = str(tmp_path / "absent.py")
    assert rejection(file) == f"{file}:1:1: error: cannot read the file: No such file or directory"


def test_a_generator_whose_yield_is_never_reached(write):
    with pytest.raises(Rejected, match=r":3:5: error: .*yield.* is outside the subset"):
        compile_file(write("def run() -> int:\n    return 1\n    yield 2\n"))
