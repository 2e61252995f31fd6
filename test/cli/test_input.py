"""Input as people have it gives what a clean file gives, or one line with a place and a cause."""

import io
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli import main

ROOT = Path(__file__).parents[2]
FILE = "a {} %s é.mlir"
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
each_engine = pytest.mark.parametrize(
    "engine", ["interp", "native", pytest.param("built", marks=needs_cc)]
)

CLEAN = r"""// Größe → 大きさ
obj.class @"Größe" {
  obj.field @"大きさ" : i64
  obj.method "läs" = @"läs ut"
}
obj.global @"senaste värde" : !obj.ref
func.func private @"läs ut"(%self: !obj.ref) -> i64 attributes {no_inline} {
  %v = obj.load %self[@"Größe"::@"大きさ"] : i64
  func.return %v : i64
}
func.func @main() -> i64 {
  %n = arith.constant 6 : i64
  %box = obj.materialize @"Größe"(%n : i64)
  obj.store_global %box, @"senaste värde" : !obj.ref
  %v = obj.invoke "läs"(%box) : (!obj.ref) -> i64
  printf.print_format "→ {{}} { } {0} %d %s %n %%\n", %v : i64
  func.return %v : i64
}
"""
PRINTED = "→ {6} { } {0} %d %s %n %%\n6\n"


def generic(text):
    stream = io.StringIO()
    # xDSL's own lexer cannot read an escape beside text beyond ASCII.
    module = Parser(new_context(), text.replace("→", "ARROW")).parse_module()
    Printer(stream, print_generic_format=True).print_op(module)
    return stream.getvalue().replace("ARROW", r"\E2\86\92")


def main_of(body):
    return f"func.func @main() {{\n{body}\nfunc.return\n}}\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def command(text, name, *options, file=FILE):
        content = text if isinstance(text, bytes) else text.encode()
        Path(FILE).write_bytes(content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return main([name, file, *options]), *capfd.readouterr()

    return command


@pytest.fixture
def run(command):
    def run(text, engine, *options, **keywords):
        if engine != "built":
            return command(text, "run", "--engine", engine, *options, **keywords)
        built = command(text, "build", "-o", "an exe", "--gc", "none", *options, **keywords)
        if built[0] != 0:
            return built
        done = subprocess.run(["./an exe"], capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout, done.stderr

    return run


def as_on_windows(text):
    return "\ufeff" + text.replace("  ", "\t").replace("\n", "\r\n")


@each_engine
def test_every_spelling_at_once(run, engine):
    assert run(as_on_windows(f"module {{\n{CLEAN}}}"), engine) == (0, PRINTED, "")
    assert run(as_on_windows(generic(CLEAN)), engine, file="-") == (0, PRINTED, "")


def test_every_spelling_is_explained_alike(command):
    def explained(text, **keywords):
        status, output, error = command(text, "explain", **keywords)
        assert (status, error) == (0, "")
        return re.sub(rf"(?:{re.escape(FILE)}|<stdin>)?:?\d+:\d+", "", output)

    clean = explained(CLEAN)
    assert "%box" in clean
    assert explained(as_on_windows(f"module {{\n{CLEAN}}}")) == clean
    assert explained(as_on_windows(generic(CLEAN)), file="-") == clean


@each_engine
def test_an_error_keeps_its_text_and_its_path(run, engine):
    text = main_of('%no = arith.constant false\ncf.assert %no, "%s {} é \\00 end"')
    error = f"{FILE}:3:1: error: assertion failed: %s {{}} é \\x00 end\n"
    assert run(as_on_windows(text), engine) == (1, "", error)


@each_engine
def test_an_op_that_cannot_run_is_named(run, engine):
    status, _, error = run(main_of('  "test.op"() : () -> ()'), engine)
    assert status == 1
    assert re.fullmatch(rf"{re.escape(FILE)}:2:3: error: .* test\.op\b.*\n", error)


def test_locations_defined_at_the_end_as_mlir_prints_them(run):
    text = main_of('%no = arith.constant false loc(#gone)\ncf.assert %no, "no" loc(#here)')
    text += '#gone = loc(unknown)\n#line = loc("f.py":7:2)\n#here = loc("name"(#line))\n'
    assert run(text, "interp") == (1, "", "f.py:7:2: error: assertion failed: no\n")
    unknown = text.replace("loc(#here)", "loc(#gone)")
    assert run(unknown, "interp")[2].startswith(f"{FILE}:3:1: error: assertion failed")


@pytest.mark.parametrize("place", ['"f.py":7:2 to :9', '"name"("f.py":7:2 to 8:1)'])
def test_a_range_is_at_its_start(run, place):
    text = main_of(f'%no = arith.constant false\ncf.assert %no, "no" loc({place})')
    assert run(text, "interp") == (1, "", "f.py:7:2: error: assertion failed: no\n")


def taken_names():
    """What the runtime defines or calls, and what LLVM, libc, the linker and the lowering use."""
    parts = (ROOT / "xdsl_escape/native/runtime").glob("*.ll")
    runtime = "".join(part.read_text("utf-8") for part in parts)
    names = set(re.findall(r"@(?!xdsl_escape_|llvm\.|main\b)([\w.]+)", runtime))
    names |= {"xdsl_escape_print_int", "llvm.used", "text.0", "program.x", "x", "memcpy", "_start"}
    return sorted(names | {"", "0", ".Lx", ".text", "x@@V1", r"a\"b", r"a\00b", r"\01x"})


@pytest.mark.parametrize("engine", ["native", pytest.param("built", marks=needs_cc)])
def test_names_that_others_use(run, engine):
    """Functions and globals take turns, and each adds one to the total."""
    names = taken_names()
    symbols = [r'obj.class @Box { obj.method "\00" = @method }']
    symbols.append("func.func private @method(%self: !obj.ref) { func.return }")
    body = ["%box = obj.alloc @Box", r'obj.invoke "\00"(%box) : (!obj.ref) -> ()']
    body.append("%sum0 = arith.constant 0 : i64")
    for i, name in enumerate(names):
        if i % 2 == (engine == "native"):
            symbols.append(f'obj.global @"{name}" : i64 = 1')
            body.append(f'%v{i} = obj.load_global @"{name}" : i64')
        else:
            symbols.append(
                f'func.func @"{name}"() -> i64 attributes {{no_inline}} '
                "{ %one = arith.constant 1 : i64\nfunc.return %one : i64 }"
            )
            body.append(f'%v{i} = func.call @"{name}"() : () -> i64')
        body.append(f"%sum{i + 1} = arith.addi %sum{i}, %v{i} : i64")
    body.append(f'printf.print_format "{{}}", %sum{len(names)} : i64')
    text = "\n".join([*symbols, main_of("\n".join(body))])
    assert run(text, engine, "-p", "") == (0, str(len(names)), "")


@needs_cc
def test_names_that_an_assembler_would_misread(command):
    """And one of the collector's, which a program that is also a library calls as it starts."""
    names = [r"a\"b", r"a\\b", r"a\0Ab", "GC_allow_register_threads"]
    text = "".join(
        f'func.func private @"{name}"() attributes {{no_inline}} '
        f'{{ printf.print_format "{i}"\nfunc.return }}\n'
        for i, name in enumerate(names)
    ) + main_of("\n".join(f'func.call @"{name}"() : () -> ()' for name in names))
    assert command(text, "build", "-p", "", "--gc", "boehm", "--emit", "asm", "-o", "a.s") == (
        0,
        "",
        "",
    )
    assert subprocess.run(["cc", "-c", "a.s"], capture_output=True).stderr == b""
    assert re.search(r"\b(?:callq?|bl)\s+GC_allow_register_threads\b", Path("a.s").read_text())


OPEN_STRING = 'printf.print_format "a string so long that backtracking through it would never end'
BAD_TEXTS = [
    (main_of(OPEN_STRING), "2:21: error: the string is not closed on its line"),
    (OPEN_STRING[20:], "1:1: error: the string is not closed on its line"),
    (f"func.func @{OPEN_STRING[20:]}", "1:12: error: the string is not closed on its line"),
    (main_of(OPEN_STRING + r' in C:\Users"'), "2:89: error: the escapes in a string are "),
    ("func.func @main() {\n", "2:1: error: the input ends too soon: expected an op, a block's"),
    (main_of(")"), "2:1: error: expected an op, a block's label or '}'"),
    (main_of("") + "}", "5:1: error: expected an op\n"),
    (main_of("%é = obj.null"), "2:1: error: expected a name after %, of ASCII letters"),
    (main_of("cf.br ^1\n^1:"), "2:7: error: xDSL needs a block to have a name, such as ^bb1"),
    (main_of("cf.br ^a\n^b:"), "2:7: error: ^a is not defined"),
    (main_of("cf.br ^a\n^a:\ncf.br ^a\n^a:"), "5:1: error: ^a is defined twice"),
    (
        main_of("cf.switch %x : f64, [default: ^a, 1: ^a]"),
        "2:1: error: malformed op: an operand, type",
    ),
    (main_of("obj.cold {a = array<i128: 1>}"), "2:1: error: xDSL cannot read this: Format not"),
    (main_of("%x = obj.null loc(#gone)"), "2:19: error: #gone is not defined as a location"),
    (
        "func.func @f() {\nobj.lock %x\nfunc.return\n}\n" + main_of("%x = obj.null"),
        "2:1: error: obj.lock: using value defined out of its IsolatedFromAbove parent",
    ),
    ("// é\r\n// é".encode() + "é".encode("latin-1"), f"2:5: error: {FILE} is not UTF-8 text"),
    (CLEAN.encode("utf-16"), f"1:1: error: {FILE} is not UTF-8 text"),
]


@pytest.mark.parametrize(("text", "message"), BAD_TEXTS, ids=range(len(BAD_TEXTS)))
def test_bad_text(command, text, message):
    status, _, error = command(text, "explain")
    assert (status, error.count("\n")) == (1, 1)
    assert error.startswith(f"{FILE}:{message}")


def test_closed_standard_input(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", None)
    assert main(["run", "-"]) == 1
    assert capfd.readouterr().err == "error: cannot read <stdin>: it is closed\n"


def test_closed_standard_output(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["run", "-"]) == 1
    assert capfd.readouterr().err == "error: standard output is closed\n"


def damaged(text, rng):
    tokens = list(re.finditer(r'"[^"\n]*"|[%@^!#]?[\w.]+|\S', text))
    start, end = rng.choice(tokens).span()
    cut = rng.randrange(len(text.encode()))
    lines = text.splitlines(keepends=True)
    lines.insert(rng.randrange(len(lines)), rng.choice(lines))
    yield text.encode()[:cut]
    yield text[:start] + text[end:]
    yield text[:start] + rng.choice(tokens)[0] + text[end:]
    yield text[: end - 1] + rng.choice('"\\{}()<>%@^#!:,é\0') + text[end:]
    yield "".join(lines)


@pytest.mark.parametrize("source", ["examples/point.mlir", "examples/cache_key.mlir", "generic"])
def test_damaged_text_gives_a_position_and_a_cause(command, source):
    text = generic(CLEAN) if source == "generic" else (ROOT / source).read_text("utf-8")
    text, rng = re.sub(r"(?m)^ *//.*\n", "", text), random.Random(source)
    outcomes = [command(bad, "explain", "-p", "") for _ in range(8) for bad in damaged(text, rng)]
    errors = [error for status, _, error in outcomes if status != 0]
    assert len(errors) > len(outcomes) // 2
    for error in errors:
        assert re.fullmatch(rf"{re.escape(FILE)}:\d+:\d+: error: \S.*\n", error)
        assert not re.search(r"\wError\b", error)
