"""`--backtrace`: both engines and built programs show the calls that led to an error."""

import json
import re

import pytest
from building.machines import EXAMPLES, HOST, each_machine
from native.programs import needs_boehm, needs_cc, parse

from xdsl_escape import api
from xdsl_escape.cli import main

NULL_BOX = (EXAMPLES / "null_box.mlir").read_text()
NULL_REPORT = """in.mlir:6:3: error: null reference
  at get (in.mlir:6:3)
  at twice (in.mlir:11:3)
  at read (in.mlir:18:3)
  at main (in.mlir:29:3)
"""

BUILT = pytest.param("build", marks=needs_cc)
each_engine = pytest.mark.parametrize("engine", ["interp", "native", BUILT])
each_native_engine = pytest.mark.parametrize("engine", ["native", BUILT])
each_pipeline = pytest.mark.parametrize(
    "pipeline", ["obj-optimize", ""], ids=["optimised", "plain"]
)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Gives the status, output and errors of the text under `--backtrace`."""
    monkeypatch.chdir(tmp_path)

    def run(text, engine, *arguments, pipeline="obj-optimize", options=("--backtrace",)):
        (tmp_path / "in.mlir").write_text(text)
        options = ("-p", pipeline, *options)
        if engine == "build":
            return HOST.execute(HOST.build("in.mlir", tmp_path / "out", *options), *arguments)
        given = (f"--arg={argument}" for argument in arguments)
        return main(["run", "in.mlir", "--engine", engine, *given, *options]), *capfd.readouterr()

    return run


def calls(ended):
    """The cause of a failure, and each frame as `function:line`."""
    status, _, report = ended
    assert status == 1
    first, *frames = report.splitlines()
    short = (re.sub(r"  at (.*) \(in.mlir:(\d+):\d+\)", r"\1:\2", line) for line in frames)
    return first.partition("error: ")[2], *short


@each_engine
@each_pipeline
def test_an_error_shows_its_calls_whoever_has_inlined_them(run, engine, pipeline):
    assert run(NULL_BOX, engine, "0", pipeline=pipeline) == (1, "", NULL_REPORT)


@each_engine
def test_nothing_else_changes(run, engine):
    assert run(NULL_BOX, engine, "5") == (0, "15\n", "")
    assert run(NULL_BOX, engine, "0", options=()) == (1, "", NULL_REPORT.splitlines(True)[0])


@needs_cc
@each_machine
def test_each_target_shows_the_calls(machine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(NULL_BOX)
    program = machine.build("in.mlir", tmp_path / "out", "--backtrace", "-g")
    assert machine.execute(program, "0") == (1, "", NULL_REPORT)


@needs_boehm
def test_libgc_s_runtime_shows_the_calls(run):
    assert run(NULL_BOX, "native", "0", options=("--backtrace", "--gc=boehm"))[2] == NULL_REPORT


@pytest.mark.parametrize(("options", "has_records"), [([], False), (["--backtrace"], True)])
def test_only_a_build_that_asks_keeps_records(options, has_records, tmp_path):
    code = HOST.build(EXAMPLES / "null_box.mlir", tmp_path / "out", "--emit=llvm", "-g", *options)
    assert ("@xdsl_escape_newest_record(" in code.read_text()) == has_records


def test_a_target_without_the_runtime_is_refused(capsys):
    options = ["-o", "-", "--backtrace", "--emit=obj", "--target=arm64-apple-macosx"]
    assert main(["build", str(EXAMPLES / "null_box.mlir"), *options]) == 1
    assert "--backtrace needs our runtime" in capsys.readouterr().err


THROWING = """obj.class @Error {}
func.func private @check(%n: i64, %bad: i64) {
  %is_fine = arith.cmpi ne, %n, %bad : i64
  obj.guard %is_fine else {
    %error = obj.alloc @Error
    obj.throw %error
  }
  func.return
}
func.func private @middle(%n: i64, %bad: i64) attributes {no_inline} {
  func.call @check(%n, %bad) : (i64, i64) -> ()
  func.return
}
func.func @main(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %caught = obj.catch {
    func.call @middle(%n, %n) : (i64, i64) -> ()
    obj.exit
  }
  func.call @middle(%n, %one) : (i64, i64) -> ()
  %rethrows = arith.cmpi eq, %n, %two : i64
  scf.if %rethrows {
    %is_fine = arith.constant false
    obj.guard %is_fine else { obj.throw %caught }
  }
  %rest = arith.subi %n, %three : i64
  %result = arith.divsi %n, %rest : i64
  func.return %result : i64
}"""
UNCAUGHT = "uncaught exception of class @Error"


@each_engine
@each_pipeline
@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        pytest.param("1", (UNCAUGHT, "check:6", "middle:11", "main:22"), id="handed back"),
        pytest.param("2", (UNCAUGHT, "main:26"), id="thrown again"),
        pytest.param("3", ("division by zero", "main:29"), id="caught before another error"),
    ],
)
def test_an_uncaught_exception_shows_the_calls_of_its_throw(
    run, engine, pipeline, argument, expected
):
    assert calls(run(THROWING, engine, argument, pipeline=pipeline)) == expected


SHAPES = """obj.class @Size { obj.field @v : i64 }
obj.class @Round { obj.method "size" = @round }
obj.class @Square { obj.method "size" = @square }
obj.class @Blob { obj.method "size" = @round }
obj.global @shape : !obj.ref
func.func private @round(%self: !obj.ref, %n: i64) -> !obj.ref attributes {no_inline} {
  %size = obj.materialize @Size(%n : i64)
  func.return %size : !obj.ref
}
func.func private @square(%self: !obj.ref, %n: i64) -> !obj.ref attributes {no_inline} {
  %v = arith.divsi %n, %n : i64
  %size = obj.materialize @Size(%v : i64)
  func.return %size : !obj.ref
}
func.func private @measure(%n: i64, %m: i64) -> i64 attributes {no_inline} {
  %shape = obj.load_global @shape : !obj.ref
  %first = obj.invoke "size"(%shape, %n) : (!obj.ref, i64) -> !obj.ref
  %second = obj.invoke "size"(%shape, %m) : (!obj.ref, i64) -> !obj.ref
  %a = obj.load %first[@Size::@v] : i64
  %b = obj.load %second[@Size::@v] : i64
  %sum = arith.addi %a, %b : i64
  func.return %sum : i64
}
func.func @main(%kind: index, %n: i64, %m: i64) -> i64 {
  %shape = scf.index_switch %kind -> !obj.ref
  case 0 { %round = obj.alloc @Round scf.yield %round : !obj.ref }
  case 1 { %square = obj.alloc @Square scf.yield %square : !obj.ref }
  default { %blob = obj.alloc @Blob scf.yield %blob : !obj.ref }
  obj.store_global %shape, @shape : !obj.ref
  %sum = func.call @measure(%n, %m) : (i64, i64) -> i64
  func.return %sum : i64
}"""


@each_engine
@pytest.mark.parametrize("pipeline", ["", "obj-flatten-calls", "obj-flatten-calls,obj-inline"])
@pytest.mark.parametrize(("sizes", "invoke"), [("01", "measure:17"), ("10", "measure:18")])
def test_dispatchers_and_copies_of_functions_do_not_show(run, engine, pipeline, sizes, invoke):
    api.optimize(module := parse(SHAPES), "obj-flatten-calls")
    assert "@size.dispatch" in str(module)
    ended = run(SHAPES, engine, "1", *sizes, pipeline=pipeline)
    assert calls(ended) == ("division by zero", "square:11", invoke, "main:30")


@each_engine
def test_a_missing_method_shows_its_invoke(run, engine):
    text = SHAPES.replace('@Blob { obj.method "size" = @round }', "@Blob {}")
    assert calls(run(text, engine, "2", "1", "1"))[1:] == ("measure:17", "main:30")


COUNTDOWN = """func.func @main(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %part = arith.divsi %one, %n : i64
  %less = arith.subi %n, %one : i64
  %rest = func.call @main(%less) : (i64) -> i64
  func.return %rest : i64
}"""


@each_engine
@pytest.mark.parametrize(("depth", "end"), [(63, ()), (64, ("  ...",))])
def test_tail_calls_show_up_to_a_limit(run, engine, depth, end):
    expected = ("division by zero", "main:3", *["main:5"] * 63, *end)
    assert calls(run(COUNTDOWN, engine, str(depth))) == expected


@each_engine
def test_names_stay_text_and_a_front_end_s_inlining_shows(run, engine):
    text = r"""func.func private @"%s\0A\1B[0mé"(%n: i64) -> i64 {
      %x = arith.divsi %n, %n : i64 loc(callsite(
        callsite("f.py":1:2 at "%n\00"("lib \22\0A.py":3:4)) at fused[unknown, "app.py":5:6]))
      func.return %x : i64
    }
    func.func @main(%n: i64) -> i64 {
      %x = func.call @"%s\0A\1B[0mé"(%n) : (i64) -> i64 loc("result"("app.py":7:8))
      func.return %x : i64
    }"""
    assert run(text, engine, "0")[2].splitlines() == [
        "f.py:1:2: error: division by zero",
        "  at <inlined> (f.py:1:2)",
        r'  at %n\x00 (lib "\n.py:3:4)',
        r"  at %s\n\x1b[0mé (app.py:5:6)",
        "  at main (app.py:7:8)",
    ]


def test_the_interpreter_s_own_errors_show_their_calls(run):
    text = """func.func private @puts()
    func.func private @stop(%is_external: i1) {
      scf.if %is_external { func.call @puts() : () -> () }
      ub.unreachable
    }
    func.func @main(%is_external: i1) {
      func.call @stop(%is_external) : (i1) -> ()
      func.return
    }"""
    assert calls(run(text, "interp", "0", pipeline="")) == (
        "reached ub.unreachable",
        *("stop:4", "main:7"),
    )
    assert calls(run(text, "interp", "1"))[1:] == ("stop:3", "main:7")


@each_native_engine
def test_a_full_heap_shows_the_allocation(run, engine):
    text = """obj.global @kept : !obj.ref
    func.func private @make(%n: index) -> !obj.ref {
      %array = obj.alloc_array %n : i64
      func.return %array : !obj.ref
    }
    func.func @main(%n: index) {
      %array = func.call @make(%n) : (index) -> !obj.ref
      obj.store_global %array, @kept : !obj.ref
      %kept = func.call @length() : () -> index
      printf.print_format "{}", %kept : index
      func.return
    }
    func.func @length() -> index attributes {no_inline} {
      %array = obj.load_global @kept : !obj.ref
      %length = obj.length %array
      func.return %length : index
    }"""
    ended = run(text, engine, "1000000", options=("--backtrace", "--heap-limit=1M"))
    assert calls(ended) == (
        "out of memory: the heap is limited to 1048576 bytes",
        "make:3",
        "main:7",
    )


@each_native_engine
def test_a_crash_in_c_shows_the_calls_that_led_there(run, engine):
    text = """func.func private @abort()
    func.func private @give_up() { func.call @abort() : () -> () func.return }
    func.func @main() { func.call @give_up() : () -> () func.return }"""
    assert calls(run(text, engine)) == ("the program crashed: Aborted", "give_up:2", "main:3")


@each_native_engine
def test_a_chain_goes_through_c_and_belongs_to_its_thread(run, engine):
    text = """func.func private @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
    func.func private @pthread_once(!llvm.ptr, !llvm.ptr) -> i32
    func.func private @pause() -> i32
    llvm.mlir.global internal @once(0 : i32) {addr_space = 0 : i32} : i32
    func.func private @fail() { %no = arith.constant false cf.assert %no, "no" func.return }
    func.func private @work(%unused: !llvm.ptr) -> !llvm.ptr {
      %once = llvm.mlir.addressof @once : !llvm.ptr
      %fail = llvm.mlir.addressof @fail : !llvm.ptr
      %status = func.call @pthread_once(%once, %fail) : (!llvm.ptr, !llvm.ptr) -> i32
      func.return %unused : !llvm.ptr
    }
    func.func @main() {
      %one = arith.constant 1 : i64
      %id = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
      %null = llvm.mlir.zero : !llvm.ptr
      %work = llvm.mlir.addressof @work : !llvm.ptr
      %status = func.call @pthread_create(%id, %null, %work, %null)
          : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
      %never = func.call @pause() : () -> i32
      func.return
    }"""
    assert calls(run(text, engine)) == ("assertion failed: no", "fail:5", "work:9")


@each_native_engine
@pytest.mark.parametrize(("kind", "callers"), [("tail", ["hand_on:6"]), ("musttail", [])])
def test_only_a_call_that_must_be_a_jump_is_left_out(run, engine, kind, callers):
    text = f"""llvm.func internal @divide(%n: i64) -> i64 {{
      %x = arith.divsi %n, %n : i64
      llvm.return %x : i64
    }}
    llvm.func internal @hand_on(%n: i64) -> i64 {{
      %x = llvm.call {kind} @divide(%n) : (i64) -> i64
      llvm.return %x : i64
    }}
    func.func @main(%n: i64) -> i64 {{
      %x = llvm.call @hand_on(%n) : (i64) -> i64
      func.return %x : i64
    }}"""
    assert calls(run(text, engine, "0")) == ("division by zero", "divide:2", *callers, "main:10")


def test_a_profile_still_finds_an_inlined_site(run, tmp_path):
    text = """obj.class @Box {}
    obj.global @kept : !obj.ref
    func.func private @keep() {
      %box = obj.alloc @Box
      obj.store_global %box, @kept : !obj.ref
      func.return
    }
    func.func @main() { func.call @keep() : () -> () func.return }"""
    assert run(text, "interp", options=("--backtrace", "--profile=profile.json"))[0] == 0
    (site,) = json.loads((tmp_path / "profile.json").read_text())["sites"]
    assert (site["function"], site["allocations"]) == ("keep", 1)
