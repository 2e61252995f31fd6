import io
import json
import sys

import pytest

from xdsl_escape.cli import main
from xdsl_escape.cli._reader import MAX_NESTING

BOX = r"""// Ünïcode
obj.class @Box {
  obj.field @v : i64
}
func.func @main(%n: i64) -> i64 {
  %box = obj.materialize @Box(%n : i64)
  obj.lock %box
  %v = obj.load %box[@Box::@v] : i64
  printf.print_format "got {}\n", %v : i64
  %square = arith.muli %v, %v : i64
  %result = arith.divsi %square, %v : i64
  func.return %result : i64
}
"""
COUNTS = {
    "heap_allocations": 1,
    "heap_bytes": 16,
    "lock_acquisitions": 1,
    "zone_allocations": 0,
    "peak_zone_bytes": 0,
    "collections": 0,
    "collected_bytes": 0,
    "peak_live_bytes": 0,
    "pause_nanoseconds": 0,
}


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs the text as a file, by default with no pass and on the interpreter."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options, file="a b.mlir"):
        (tmp_path / "a b.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
        status = main(["run", file, "-p", "", "--engine", "interp", *options])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def error_of(run):
    def error_of(*arguments, **keywords):
        status, _, error = run(*arguments, **keywords)
        assert (status, error.count("\n")) == (1, 1)
        return error

    return error_of


def echo(type):
    return f"func.func @main(%x: {type}) -> {type} {{ func.return %x : {type} }}"


@pytest.mark.parametrize("engine", ["interp", "native"])
def test_output_then_results_then_stats(run, tmp_path, engine):
    options = ["--engine", engine, "--arg", "-7", "--stats", "--stats-json", "stats.json"]
    stats = "".join(f"{name}: {count}\n" for name, count in COUNTS.items())
    assert run(BOX, *options) == (0, "got -7\n-7\n", stats)
    assert json.loads((tmp_path / "stats.json").read_text()) == COUNTS
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a b.mlir", "stats.json"]


def test_a_failed_run_keeps_its_output_and_the_old_stats(run, tmp_path):
    (tmp_path / "stats.json").write_text("old")
    outcome = run(BOX, "--arg", "0", "--stats-json", "stats.json")
    assert outcome == (1, "got 0\n", "a b.mlir:11:3: error: division by zero\n")
    assert (tmp_path / "stats.json").read_text() == "old"


def test_stats_go_through_a_link(run, tmp_path):
    (tmp_path / "link").symlink_to("stats.json")
    run(BOX, "--arg", "1", "--stats-json", "link")
    assert json.loads((tmp_path / "stats.json").read_text()) == COUNTS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BOX,
        BOX.replace("\n", "\r\n"),
        BOX.replace("  ", "\t"),
        f"module {{ {BOX} }}",
        f"builtin.module @named {{ {BOX} }}",
    ],
    ids=["bom", "crlf", "tabs", "module", "builtin.module"],
)
def test_spellings_of_a_file(run, text):
    assert run(text, "--arg", "3") == (0, "got 3\n3\n", "")


@pytest.mark.parametrize("engine", ["interp", "native"])
@pytest.mark.parametrize(
    "statement",
    [
        r'printf.print_format "é→\n"',
        r'printf.print_format "\C3\A9\E2\86\92\0A"',
        r'"printf.print_format"() <{format_str = "é→\n"}> : () -> ()',
    ],
    ids=["written", "escaped", "generic"],
)
def test_text_beyond_ascii(run, engine, statement):
    text = f"func.func @main() {{ {statement} func.return }}"
    assert run(text, "--engine", engine) == (0, "é→\n", "")


def test_standard_input(error_of, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(BOX.encode("utf-8-sig"))))
    assert error_of("", "--arg", "0", file="-").startswith("<stdin>:11:3: error:")


def test_a_given_location_wins(error_of):
    text = BOX.replace("%square, %v : i64", '%square, %v : i64 loc("source.py":70:1)')
    assert error_of(text, "--arg", "0").startswith("source.py:70:1: error:")


@pytest.mark.parametrize(
    ("type", "given", "printed"),
    [
        ("i8", "255", "-1"),
        ("i8", "-128", "-128"),
        ("i1", "true", "1"),
        ("i1", "-1", "1"),
        ("index", "010", "10"),
        ("f64", "-1e-3", "-0.001"),
        ("f64", "-inf", "-inf"),
        ("f64", "2", "2.0"),
        ("f32", "0.1", "0.10000000149011612"),
    ],
)
@pytest.mark.parametrize("engine", ["interp", "native"])
def test_arguments(run, engine, type, given, printed):
    assert run(echo(type), "--engine", engine, "--arg", given) == (0, printed + "\n", "")


def test_stock_passes_and_ours_mix(run):
    options = ["-p", "canonicalize,obj-lower-control,cse", "--arg", "3"]
    assert run(BOX, *options) == (0, "got 3\n3\n", "")


def nested(depth):
    opening, closing = "scf.if %x {\n" * depth, "}\n" * depth
    body = f'{opening} printf.print_format "deep" {closing}'
    return f"func.func @main(%x: i1) {{\n{body} func.return }}"


def test_nesting_up_to_the_limit(run, error_of):
    assert run(nested(MAX_NESTING - 1), "--arg", "1") == (0, "deep", "")
    assert f"nested more than {MAX_NESTING} deep" in error_of(nested(MAX_NESTING), "--arg", "1")


BAD_TEXTS = [
    ("", "a b.mlir:1:1: error: the input is empty"),
    ("// only a comment", "error: the input is empty"),
    ("\x1b[1m" + BOX, r"1:1: error: Unexpected character: \x1b"),
    (BOX.replace("%v, %v", "%v,\u200b%v"), r"Unexpected character: \u200b"),
    (BOX + echo("i64"), "14:1: error: @main is defined twice"),
    (b"ML\xefR", "a b.mlir is not UTF-8 text"),
    (BOX.replace("got", r"\FF"), "9:23: error: string literal expected"),
    (BOX[:-3], "a b.mlir:12:"),
    (BOX.replace("arith.muli", "arith.mull"), "10:13: error: unknown op arith.mull"),
    (BOX.replace("%square, %v", "%typo, %v"), "11:25: error: %typo is not defined"),
    (BOX.replace("@Box::@v", "@Box::@w"), "8:3: error: obj.load: unknown field @Box::@w"),
    (BOX.replace("muli %v,", "muli %result,"), "10:3: error: arith.muli uses %result, whose"),
    ("%x = arith.constant 300 : i8", "a b.mlir:1:"),
    ('"test.op"() {a = ' + "[" * 50_000, "nested too deeply"),
    (BOX.replace("@main", "@other"), "there is no func.func @main"),
    ("func.func private @main(i64)", "1:1: error: the entry @main has no body"),
    (echo("!obj.ref"), "only integers, index and floats, not !obj.ref"),
]


@pytest.mark.parametrize(("text", "message"), BAD_TEXTS, ids=range(len(BAD_TEXTS)))
def test_bad_input(error_of, text, message):
    assert message in error_of(text, "--arg", "1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "@main takes (i8), so it needs 1 --arg, not 0"),
        ("--arg 256", "'256' does not fit in i8"),
        ("--arg 1.5", "'1.5' is not a decimal integer"),
        ("--arg 1 -p canonicalise", "unknown pass canonicalise; did you mean canonicalize?"),
        ("--arg 1 -p cse{", "bad pipeline 'cse{': Expected argument name"),
        ("--arg 1 -p obj-optimize{lacks=scf.if}", "or the like needs double quotes"),
        ("--arg 1 -p obj-optimize{skip=x}", "bad options for obj-optimize: skip has 'x'"),
        ("--arg 1 -p cse{depth=3}", "bad options for cse: "),
        ("--arg 1 -p convert-obj-to-llvm", "run does its own lowering"),
        ("--arg 1 -p mlir-opt{executable=no-such-tool}", "pass mlir-opt failed: "),
        ("--arg 1 --stats-json nowhere/stats.json", "cannot write nowhere/stats.json: No such"),
        ("--arg 1 --stats-json .", "cannot write .: it is a directory"),
    ],
)
def test_bad_options(error_of, options, message):
    assert message in error_of(echo("i8"), *options.split())


def test_missing_file(error_of):
    assert error_of("", file="gone") == "error: cannot read gone: No such file or directory\n"


@pytest.mark.parametrize("words", ["", "run", "run f --engine jit", "run f --ent x", "run f --arg"])
def test_usage(words):
    with pytest.raises(SystemExit) as raised:
        main(words.split())
    assert raised.value.code == 2
