"""The command on what other compilers write: unknown dialects, MLIR's syntax, other allocators."""

import json
import re
from importlib.metadata import version

import pytest

from xdsl_escape.cli import main

GENERICALLY = "; if MLIR wrote this, print it with --mlir-print-op-generic"
ALLOW = "--allow-unregistered-dialect"

KEPT = """func.func @f(%c: i1) {
  %m = memref.alloc() : memref<i32>
  scf.if %c {
    %t = "mine.keep"(%m) : (memref<i32>) -> !mine.token
  }
  func.return
}
"""


@pytest.fixture
def explain(tmp_path, monkeypatch, capfd):
    def explain(text, *options, status=0):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "a.mlir").write_text(text, encoding="utf-8")
        assert main(["explain", "a.mlir", *options]) == status
        printed, said = capfd.readouterr()
        assert not (printed if status else said)
        return printed or said

    return explain


def test_the_versions_are_printed(capfd):
    with pytest.raises(SystemExit) as raised:
        main(["--version"])
    assert raised.value.code == 0
    assert capfd.readouterr().out.startswith(
        f"xdsl-escape {version('xdsl-escape')} (xdsl {version('xdsl')}, llvmlite "
    )


def test_an_unregistered_op_is_refused_with_the_option_that_allows_it(explain):
    said = explain(KEPT, status=1)
    assert said == f"a.mlir:4:11: error: unknown op mine.keep; {ALLOW} takes it as unknown code\n"


@pytest.mark.parametrize("pipeline", ["", "obj-optimize"])
def test_an_unregistered_op_is_called_by_its_name(explain, pipeline):
    report = explain(KEPT, ALLOW, "-p", pipeline)
    assert "a.mlir:4:5: used by mine.keep, which has no model" in report
    assert "unregistered" not in report


@pytest.mark.parametrize(
    ("line", "is_advised"),
    [
        ("%r = scf.if %c -> i1 { scf.yield %c : i1 } else { scf.yield %c : i1 }", True),
        ("test.op", True),
        ("mine.op %c", True),
        ('"test.op"(%c : (i1) -> ()', False),
        ("%p = obj.alloc stack(", False),
        ("obj.aloc @Box", False),
        ("%x = arith.addi %c, %c : i32", False),
        ('scf.if %c { "test.op"(%c : (i1) -> () }', False),
    ],
)
def test_only_custom_syntax_gets_the_advice_to_print_generically(explain, line, is_advised):
    said = explain(f"func.func @f(%c: i1) {{\n{line}\nfunc.return\n}}", status=1)
    assert said.count(GENERICALLY) == is_advised


def test_each_piece_is_explained_at_its_place_in_the_file(explain):
    text = f"// RUN: x\n// -----\n{KEPT}// -----\n{KEPT}"
    empty, first, second = explain(text, ALLOW, "--split-input-file").split("// -----\n")
    assert not empty
    assert first.startswith("a.mlir:4:3: %m = memref.alloc")
    assert second.startswith("a.mlir:12:3: %m = memref.alloc")
    said = explain(text + "}", ALLOW, "--split-input-file", status=1)
    assert said.startswith("a.mlir:18:1: error: ")


@pytest.mark.parametrize("option", ["--format=json", "--function=f", "--profile=p"])
def test_pieces_take_no_option_for_one_module(explain, option):
    assert option.partition("=")[0][2:] in explain(KEPT, "--split-input-file", option, status=1)


C_LIKE = """func.func private @malloc(i64) -> !llvm.ptr
func.func @f(%n: i64) -> (!llvm.ptr, !llvm.ptr, !llvm.ptr) {
  %a = "llvm.alloca"(%n) <{elem_type = i32}> : (i64) -> !llvm.ptr
  %b = func.call @malloc(%n) : (i64) -> !llvm.ptr
  %c = func.call @malloc(%n) : (i64) -> !llvm.ptr
  %m = memref.alloca() : memref<i32>
  func.return %a, %b, %c : !llvm.ptr, !llvm.ptr, !llvm.ptr
}
"""


def test_other_ways_of_allocating_are_warned_of(explain):
    unseen = "the module also allocates with {}, which the passes do not look at: {}"
    expected = [
        unseen.format("llvm.alloca", "1 place, at a.mlir:3:3"),
        unseen.format("@malloc", "2 places, the first at a.mlir:4:3"),
    ]
    assert json.loads(explain(C_LIKE, "--format=json"))["summary"]["warnings"] == expected
    assert re.findall(r"^warning: (.*)", explain(C_LIKE), re.M) == expected
    assert re.findall(r"^Warning: (.*)\.", explain(C_LIKE, "--top=1"), re.M) == expected
    assert "warning" not in explain(KEPT, ALLOW)
