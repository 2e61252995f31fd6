"""What is within a stated limit works, and what is beyond one is refused."""

import io
import re
import sys
from pathlib import Path

import pytest

from xdsl_escape.cli import main
from xdsl_escape.cli._reader import MAX_BYTES, MAX_NESTING

ENGINES = (["run", "--arg", "7", "--engine", "interp"], ["run", "--arg", "7"])


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def command(text, name, *options):
        Path("f").write_text(text, encoding="utf-8")
        return main([name, "f", *options]), *capfd.readouterr()

    return command


def program(body, before=""):
    return f"""{before}
    obj.class @Box {{ obj.field @v : i64 }}
    obj.global @kept : !obj.ref
    func.func @main(%n: i64) -> i64 {{
      %box = obj.alloc @Box
      obj.store %n, %box[@Box::@v] : i64
      {body}
      %v = obj.load %box[@Box::@v] : i64
      func.return %v : i64
    }}"""


def test_fifty_megabytes(command):
    text = program("// A line of comment, as a listing would have.\n" * 1_100_000)
    assert len(text) > 50_000_000
    assert command(text, *ENGINES[0]) == (0, "7\n", "")


def test_a_file_that_is_too_large(tmp_path, capfd):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert main(["explain", str(path)]) == 1
    assert capfd.readouterr().err == f"error: {path} is larger than the limit of 128 MiB\n"


def test_standard_input_that_never_ends(monkeypatch, capfd):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            return len(buffer)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    assert main(["run", "-"]) == 1
    assert capfd.readouterr().err == "error: <stdin> is larger than the limit of 128 MiB\n"


def nest(opening, inner, closing, depth):
    return opening * depth + inner + closing * depth


def test_deep_ops_are_optimised(command):
    escape = "%twice = arith.addi %n, %n : i64\nobj.store %twice, %box[@Box::@v] : i64\n"
    escape += "obj.store_global %box, @kept : !obj.ref\n"
    condition = "%other = obj.load_global @kept : !obj.ref\n%c = obj.same %other, %box\n"
    text = program(condition + nest("scf.if %c {} else {\n", escape, "}\n", 500))
    assert command(text, *ENGINES[1]) == (0, "14\n", "")


def aliases(depth):
    return "!t0 = i64\n" + "".join(f"!t{i + 1} = tuple<!t{i}>\n" for i in range(depth))


ATTRIBUTES = {
    "array": lambda depth: nest("[", "1", "]", depth),
    "dictionary": lambda depth: nest("{a = ", "1", "}", depth),
    "function": lambda depth: nest("(", "i64", ") -> i64", depth),
    "memref": lambda depth: nest("memref<1x", "i64", ">", depth),
    "struct": lambda depth: nest("!llvm.struct<(", "i64", ")>", depth),
    "location": lambda depth: f"loc({nest('fused[', 'unknown', ']', depth - 1)})",
    "dense": lambda depth: (
        f"dense<{nest('[', '1', ']', depth - 1)}> : tensor<{'1x' * (depth - 1)}i8>"
    ),
}


@pytest.mark.parametrize("kind", ATTRIBUTES)
def test_deep_attributes(command, kind):
    def text(depth):
        return program(f"obj.lock %box {{note = {ATTRIBUTES[kind](depth)}}}")

    assert command(text(MAX_NESTING), *ENGINES[0]) == (0, "7\n", "")
    status, _, error = command(text(MAX_NESTING + 1), *ENGINES[0])
    assert status == 1
    assert error.startswith("f:7:")
    assert error.endswith("nested too deeply: over 1000 levels\n")


def test_aliases_count_towards_the_depth(command):
    assert command(program("", aliases(MAX_NESTING)), *ENGINES[0]) == (0, "7\n", "")
    _, _, error = command(program("", aliases(50 * MAX_NESTING)), *ENGINES[0])
    assert error.startswith("f:1002:16: error: attributes or types are nested too deeply")


@pytest.mark.parametrize("engine", ENGINES, ids=["interp", "native"])
def test_a_deep_type_in_use(command, engine):
    type = ATTRIBUTES["struct"](MAX_NESTING)
    body = "%deep = obj.alloc @Deep\nobj.store_global %deep, @kept : !obj.ref"
    text = program(body, f"obj.class @Deep {{ obj.field @f : {type} }}")
    assert command(text, *engine) == (0, "7\n", "")


def test_the_deepest_attribute_in_the_deepest_op(command):
    inner = (
        f'"obj.lock"(%box) {{note = {ATTRIBUTES["dictionary"](MAX_NESTING)}}} : (!obj.ref) -> ()'
    )
    closing = '"scf.yield"() : () -> () }) : () -> ()\n'
    text = program(nest('"scf.execute_region"() ({ ^entry:\n', inner, closing, MAX_NESTING - 1))
    assert command(text, *ENGINES[0], "-p", "") == (0, "7\n", "")


BUFFER = "%m = memref.alloc() : memref<4xi64"
AFFINE = {
    "layout": (BUFFER + ", affine_map<(d0) -> ({})>>", "d0", "7:54"),
    "set": ("obj.lock %box {{note = affine_set<(d0) : ({} >= 0)>}}", "d0", "7:40"),
    "subscript": (
        BUFFER + ">\n%i = arith.constant 0 : index\n%x = affine.load %m[{}] : memref<4xi64>",
        "%i",
        "9:20",
    ),
}


@pytest.mark.parametrize("kind", AFFINE)
def test_a_long_affine_sum(command, kind):
    body, term, position = AFFINE[kind]

    def explain(terms):
        return command(program(body.format(" + ".join([term] * terms))), "explain")

    status, output, error = explain(MAX_NESTING - 1)
    assert (status, error) == (0, "")
    assert "%box = obj.alloc @Box" in output
    cause = "an affine expression is too long or deep: over 1000 levels"
    assert explain(20_000) == (1, "", f"f:{position}: error: {cause}\n")


def test_an_integer_type_that_is_too_wide(command):
    error = "f:7:31: error: an integer type has at most 16777215 bits\n"
    assert command(program("%w = arith.constant 1 : i99999999999"), "explain") == (1, "", error)


def doubling(sigil, first, twice, levels):
    lines = (f"{sigil}a{i + 1} = {twice.replace('X', f'{sigil}a{i}')}\n" for i in range(levels))
    return f"{sigil}a0 = {first}\n" + "".join(lines)


DOUBLING = {
    "type": ("!", "i64", "tuple<X, X>"),
    "function": ("!", "i64", "(X) -> X"),
    "array": ("#", "1", "[X, X]"),
    "dictionary": ("#", '"text"', "{a = X, b = X}"),
    "location": ("#", "loc(unknown)", "loc(callsite(X at X))"),
}


@pytest.mark.parametrize("kind", DOUBLING)
def test_aliases_that_double(command, kind):
    def text(levels):
        use = f"obj.lock %box {{note = {DOUBLING[kind][0]}a{levels}}}"
        return program(use, doubling(*DOUBLING[kind], levels))

    assert command(text(10), *ENGINES[0]) == (0, "7\n", "")
    status, _, error = command(text(40), *ENGINES[0])
    assert status == 1
    assert re.fullmatch(r"f:1\d:\d+: error: aliases expand to over \d+ characters, .*\n", error)


@pytest.mark.parametrize("use", ["{note = #a14}", "loc(#a14)"])
@pytest.mark.parametrize("is_defined_first", [True, False])
def test_each_use_of_an_alias_counts(command, use, is_defined_first):
    def status_and_error(uses):
        definitions = doubling(*DOUBLING["location"], 14)
        body = f"obj.lock %box {use}\n" * uses
        is_first = is_defined_first or "loc" not in use
        text = program(body, definitions) if is_first else program(body) + definitions
        return command(text, *ENGINES[0], "-p", "")[::2]

    assert status_and_error(1) == (0, "")
    assert "error: aliases expand to over" in status_and_error(100)[1]
