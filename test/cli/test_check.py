"""`xdsl-escape check`, on right passes and on passes that are made wrong here."""

from dataclasses import dataclass

import pytest
from xdsl.dialects import arith, printf
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.escape import Escape, EscapeAnalysis
from xdsl_escape.cli import _check, main
from xdsl_escape.dialects import obj
from xdsl_escape.passes import obj_reuse
from xdsl_escape.passes.convert_obj_to_llvm import module as lowering
from xdsl_escape.passes.obj_simplify import ObjSimplifyPass

PROGRAM = r"""obj.class @Node {
  obj.field @v : f32
  obj.field @next : !obj.ref
  obj.field @cells : memref<2xi16>
}
obj.class @Other extends @Node {}
obj.global @first : !obj.ref
obj.global @second : !obj.ref
"memref.global"() <{sym_name = "table", sym_visibility = "private", type = memref<2xi8>,
                   initial_value = dense<[1, 2]> : tensor<2xi8>}> : () -> ()
func.func private @main(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %half = arith.constant 0.5 : f32
  %small = arith.constant -3 : i16
  %byte = arith.constant 9 : i8
  %answer = arith.constant 42 : i64
  %a = obj.alloc @Node
  %b = obj.alloc @Node
  %unseen = obj.alloc @Other
  %array = obj.alloc_array %c2 : !obj.ref
  %cells = memref.alloc() : memref<2xi16>
  obj.store_global %a, @first : !obj.ref
  obj.store_global %array, @second : !obj.ref
  obj.store %half, %b[@Node::@v] : f32
  obj.store %b, %a[@Node::@next] : !obj.ref
  obj.store_element %b, %array[%c1] : !obj.ref
  obj.store %cells, %b[@Node::@cells] : memref<2xi16>
  memref.store %small, %cells[%c1] : memref<2xi16>
  %table = memref.get_global @table : memref<2xi8>
  memref.store %byte, %table[%c0] : memref<2xi8>
  obj.lock %a
  %last = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi ne, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^body(%j: index):
    %next = arith.addi %j, %c1 : index
    scf.yield %next : index
  }
  printf.print_format "{}\n", %last : index
  func.return %answer : i64
}
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def check(*options, text=PROGRAM):
        (tmp_path / "p.mlir").write_text(text)
        status = main(["check", "p.mlir", "--arg", "3", *options])
        output, error = capfd.readouterr()
        assert (status, error.count("\n"), output) == (1, 1, "") or (status, error) == (0, "")
        return output or error

    return check


def test_it_ends_with_the_counts(check):
    assert check("--verdicts").splitlines() == [
        "interpreter: same results, output and objects, and every verdict holds",
        "native code: same results, output and objects",
        "                        before        after",
        "heap_allocations             5            4",
        "heap_bytes                 228          164",
        "lock_acquisitions            1            1",
        "zone_allocations             0            0",
        "peak_zone_bytes              0            0",
        "objects that really escaped: 4",
    ]


def value(module, name):
    return next(r for op in module.walk() for r in op.results if r.name_hint == name)


def drop(kind, position=0):
    return lambda m: Rewriter.erase_op([op for op in m.walk() if op.name == kind][position])


def swap(kind, operand, name, position=0):
    def edit(module):
        op = [op for op in module.walk() if op.name == kind][position]
        op.operands[operand] = value(module, name)

    return edit


def store_a_copy(module):
    store = next(op for op in module.walk() if isinstance(op, obj.StoreElementOp))
    store.parent.insert_op_before(copy := obj.CopyOp(store.value), store)
    store.operands[0] = copy.result


def change_the_answer(module):
    Rewriter.replace_op(value(module, "answer").op, arith.ConstantOp.from_int_and_width(7, 64))


@dataclass(frozen=True)
class Wrong(ModulePass):
    name = "wrong"
    edit: object

    def apply(self, ctx, op):
        self.edit(op)


OBJECTS = [
    (drop("obj.store"), "@first.next.v was 0.5 and is now 0.0"),
    (drop("obj.store", 1), "@first.next is now null"),
    (drop("obj.lock"), "@first was locked 1 deep and is now locked 0 deep"),
    (drop("memref.store", 1), "@table[0] was 9 and is now 1"),
    (swap("obj.store", 0, "a", 1), "@first.next is now the same object as @first"),
    (store_a_copy, "@second[1] is no longer the same object as @first.next"),
    (swap("obj.store_element", 2, "c0"), "@second[0] is no longer null"),
    (
        swap("obj.store", 0, "unseen", 1),
        "@first.next was an object of class @Node and is now an object of class @Other",
    ),
]
OTHERS = [
    (drop("memref.store"), "@first.next.cells[1] is now undefined"),
    (change_the_answer, "the results were (42) and are now (7)"),
    (drop(printf.PrintFormatOp.name), r"line 1 of the output was '3\n' and is now missing"),
    (swap("obj.store_element", 2, "c2"), "it now fails: p.mlir:28:3: index 2 is out of range"),
    (swap("arith.addi", 1, "c2"), "it has run 100 times as long as the original"),
]


@pytest.mark.parametrize(("edit", "text"), OBJECTS + OTHERS)
def test_the_first_wrong_pass_is_named(check, monkeypatch, edit, text):
    passes = [Wrong(lambda module: None), Wrong(edit), ObjSimplifyPass()]
    monkeypatch.setattr(_check, "parse_passes", lambda _: passes)
    error = check()
    assert error.startswith("error: pass 2, wrong, changes the program in the interpreter: ")
    assert text in error


@pytest.mark.parametrize(("edit", "text"), OBJECTS)
def test_the_objects_of_native_code_are_compared(check, monkeypatch, edit, text):
    def lower_wrongly(module, **options):
        edit(module)
        return lowering.lower_module(module, **options)

    monkeypatch.setattr("xdsl_escape.native.jit.run.lower_module", lower_wrongly)
    assert check() == f"error: before any pass, native code differs from the interpreter: {text}\n"


def test_a_step_of_obj_optimize_is_named(check, monkeypatch):
    monkeypatch.setattr(obj_reuse, "reuse_objects", lambda _, known: drop("obj.lock")(known.module))
    assert ", obj-reuse, changes the program in the interpreter: @first was locked" in check()


def test_a_pass_that_leaves_invalid_ir_is_named(check, monkeypatch):
    passes = [Wrong(swap("obj.store_element", 2, "last")), Wrong(lambda module: None)]
    monkeypatch.setattr(_check, "parse_passes", lambda _: passes)
    assert check().startswith("error: pass 1, wrong, breaks the module: p.mlir:28:3: ")


FAILING = PROGRAM.replace("obj.lock", "obj.unlock")
NOT_HELD = "unlock of an object that this thread does not hold"


def test_a_failing_run_is_compared(check):
    assert check(text=FAILING).splitlines()[:3] == [
        f"the original fails: p.mlir:33:3: {NOT_HELD}",
        "interpreter: same error, output and objects",
        "native code: same error and output; objects not compared",
    ]


def test_a_pass_that_loses_an_error_is_named(check, monkeypatch):
    monkeypatch.setattr(_check, "parse_passes", lambda _: [Wrong(drop("obj.unlock"))])
    silent = FAILING.replace('printf.print_format "{}\\n", %last : index', "")
    assert check(text=silent) == (
        "error: pass 1, wrong, changes the program in the interpreter: "
        f"it failed with p.mlir:33:3: {NOT_HELD}, and no longer fails\n"
    )


def test_a_pass_that_moves_an_error_is_named(check, monkeypatch):
    def move(module):
        unlock = next(op for op in module.walk() if isinstance(op, obj.UnlockOp))
        unlock.location = unlock.prev_op.location

    monkeypatch.setattr(_check, "parse_passes", lambda _: [Wrong(move)])
    assert check(text=FAILING).endswith(f", and now with p.mlir:32:3: {NOT_HELD}\n")


def test_an_error_that_passes_may_assume_away_is_not_compared(check):
    assert check(text=f"builtin.module attributes {{obj.assume_no_errors}} {{ {FAILING} }}") == (
        f"p.mlir:33:3: error: {NOT_HELD} (before any pass, so nothing is compared)\n"
    )


def test_a_wrong_verdict_is_located(check, monkeypatch):
    monkeypatch.setattr(EscapeAnalysis, "escape", lambda *_: Escape.CALLEE)
    assert check("--verdicts") == (
        "p.mlir:43:3: error: the escape analysis is wrong about obj.alloc at p.mlir:19:3: "
        "a private object reaches a global\n"
    )


def test_with_an_external_function_only_native_code_is_compared(check):
    text = """func.func private @labs(i64) -> i64
    func.func @main(%n: i64) -> i64 {
      %m = func.call @labs(%n) : (i64) -> i64
      func.return %m : i64
    }"""
    lines = check(text=text).splitlines()
    assert lines[:2] == [
        "interpreter: not compared: p.mlir:3:7: "
        "the interpreter cannot call the external function @labs",
        "native code: same results and output; objects not compared",
    ]
    assert lines[-1].startswith("peak_zone_bytes")


def small(declarations, body, result="%n"):
    return f"""obj.class @Box {{ obj.field @v : i64 }}
    {declarations}
    func.func @main(%n: i64) -> i64 {{
      {body}
      func.return {result} : i64
    }}"""


SAME = [
    "interpreter: same results, output and objects, and every verdict holds",
    "native code: same results, output and objects",
]
KEPT = {
    "!obj.ref": "%v = obj.alloc stack @Box",
    "!obj.zone": "%v = obj.zone_open",
    "memref<i64>": "%v = memref.alloca() : memref<i64>\nmemref.store %n, %v[] : memref<i64>",
    "memref<9xi64>": """%m = memref.alloc() : memref<2xi64>
        %v = memref.reinterpret_cast %m to offset: [0], sizes: [9], strides: [1]
          : memref<2xi64> to memref<9xi64>""",
    "memref<*xi64>": """%m = memref.alloc() : memref<2xi64>
        %v = "memref.cast"(%m) : (memref<2xi64>) -> memref<*xi64>""",
}


@pytest.mark.parametrize("type", KEPT)
def test_what_else_a_global_may_hold(check, type):
    text = small(f"obj.global @g : {type}", f"{KEPT[type]}\nobj.store_global %v, @g : {type}")
    assert check("--verdicts", text=text).splitlines()[:2] == SAME


def test_a_cell_of_a_matrix_is_named_and_the_zeros_differ(check, monkeypatch):
    type = "memref<2x3xf64>"
    body = f"""%m = memref.alloc() : {type}
      %i = arith.constant 1 : index
      %j = arith.constant 2 : index
      %plus = arith.constant 0.0 : f64
      %minus = arith.negf %plus : f64
      memref.store %plus, %m[%i, %j] : {type}
      obj.store_global %m, @g : {type}"""
    monkeypatch.setattr(_check, "parse_passes", lambda _: [Wrong(swap("memref.store", 0, "minus"))])
    error = check(text=small(f"obj.global @g : {type}", body))
    assert error.endswith(": @g[1, 2] was 0.0 and is now -0.0\n")


def test_an_op_that_never_runs_and_cannot_be_lowered(check):
    body = '%no = arith.constant false\n      scf.if %no { "test.op"() : () -> () }'
    assert check(text=small("", body)) == (
        "p.mlir:5:20: error: cannot lower test.op: there is no lowering for this op "
        "(in native code before any pass, so nothing is compared)\n"
    )


def test_no_pass_is_blamed_for_a_program_that_varies(check):
    body = "%p = func.call @getpid() : () -> i32\n%r = arith.extsi %p : i32 to i64"
    assert check(text=small("func.func private @getpid() -> i32", body, "%r")).startswith(
        "error: two runs of the original differ, so no pass can be judged: the results were ("
    )


def test_a_pass_is_blamed_though_only_native_code_runs(check, monkeypatch):
    body = "%m = func.call @labs(%n) : (i64) -> i64\n%answer = arith.constant 42 : i64"
    monkeypatch.setattr(_check, "parse_passes", lambda _: [Wrong(change_the_answer)])
    assert check(text=small("func.func private @labs(i64) -> i64", body, "%answer")) == (
        "error: pass 1, wrong, changes the program in native code: "
        "the results were (42) and are now (7)\n"
    )
