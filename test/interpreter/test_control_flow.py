import pytest
from native.programs import read
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Block, Region

from xdsl_escape import interpreter
from xdsl_escape.interpreter import _execution as execution
from xdsl_escape.support.errors import UserError

RECURSION = read("recursion.mlir")


def test_deep_recursion(run):
    assert run(RECURSION, 100_000).results == (100_000,)


def test_runaway_recursion_stops(run):
    with pytest.raises(UserError, match=r"stack overflow.* \d+ nested calls"):
        run("func.func @main() { func.call @main() : () -> ()\n func.return }")


def shrink_the_stack(monkeypatch, values):
    """To fill the real stack would take hundreds of megabytes."""
    monkeypatch.setattr(execution, "MAX_STACK_VALUES", values)


def test_recursion_stops_when_its_frames_hold_too_much(run, monkeypatch):
    shrink_the_stack(monkeypatch, 1234)
    with pytest.raises(UserError, match=r"stack overflow.* 1234 values"):
        run(RECURSION, 1000)


def test_nesting_beyond_the_recursion_limit():
    entry = Block(arg_types=[i64])
    block = Block([scf.YieldOp(entry.args[0])])
    for _ in range(3000):
        inner = scf.ExecuteRegionOp([i64], Region(block))
        block = Block([inner, scf.YieldOp(inner)])
    outer = scf.ExecuteRegionOp([i64], Region(block))
    entry.add_ops([outer, func.ReturnOp(outer)])
    module = ModuleOp([func.FuncOp("main", ([i64], [i64]), Region(entry))])
    assert interpreter.run(module, "main", [5]).results == (5,)


def test_the_module_is_left_alone_and_output_goes_to_stdout(parse, capsys):
    module = parse("""
    obj.global @count : i64 = 41
    func.func @main() {
      %old = obj.load_global @count : i64
      %new = arith.addi %old, %old : i64
      obj.store_global %new, @count : i64
      printf.print_format "{};", %new : i64
      func.return
    }""")
    before = str(module)
    assert [interpreter.run(module, "main", []).output for _ in range(2)] == [b"", b""]
    assert (str(module), capsys.readouterr().out) == (before, "82;82;")


@pytest.mark.parametrize(
    ("bounds", "trips", "last"),
    [((-3, 3, 2), 3, 1), ((3, 3, 1), 0, 99), ((3, -3, 1), 0, 99), ((100, 120, 64), 1, 100)],
)
def test_for_compares_signed_and_stays_in_its_range(run, bounds, trips, last):
    text = """func.func @main(%lb: i8, %ub: i8, %step: i8) -> (i8, i8) {
      %c0 = arith.constant 0 : i8
      %c1 = arith.constant 1 : i8
      %c4 = arith.constant 4 : i8
      %none = arith.constant 99 : i8
      %r:2 = scf.for %i = %lb to %ub step %step iter_args(%n = %c0, %l = %none) -> (i8, i8) : i8 {
        %next = arith.addi %n, %c1 : i8
        %few = arith.cmpi slt, %next, %c4 : i8
        obj.guard %few else { obj.exit %next, %i : i8, i8 }
        scf.yield %next, %i : i8, i8
      }
      func.return %r#0, %r#1 : i8, i8
    }"""
    assert run(text, *bounds).results == (trips, last)


@pytest.mark.parametrize(("n", "expected"), [(0, (1, 2)), (3, (2, 1)), (4, (1, 2))])
def test_block_arguments_move_together(run, n, expected):
    text = """func.func @main(%n: i32) -> (i32, i32) {
      %c1 = arith.constant 1 : i32
      %c2 = arith.constant 2 : i32
      cf.br ^loop(%n, %c1, %c2 : i32, i32, i32)
    ^loop(%left: i32, %a: i32, %b: i32):
      %less = arith.subi %left, %c1 : i32
      cf.switch %less : i32, [default: ^loop(%less, %b, %a : i32, i32, i32), -1: ^done]
    ^done:
      func.return %a, %b : i32, i32
    }"""
    assert run(text, n).results == expected


@pytest.mark.parametrize(("start", "expected"), [(0, (5, 0)), (3, (3, 1)), (7, (7, 0))])
def test_an_exit_leaves_the_nearest_scope_from_any_depth(run, start, expected):
    text = """func.func @main(%start: index) -> (index, i1) {
      %c5 = arith.constant 5 : index
      %true = arith.constant true
      %false = arith.constant false
      %r:2 = obj.scope -> index, i1 {
        %end = scf.while (%i = %start) : (index) -> index {
          %small = arith.cmpi slt, %i, %c5 : index
          scf.condition(%small) %i : index
        } do {
        ^body(%j: index):
          scf.index_switch %j
          case 3 {
            obj.guard %false else {
              obj.cold
              cf.br ^out
            ^out:
              obj.exit %j, %true : index, i1
            }
            scf.yield
          }
          default { scf.yield }
          scf.yield %c5 : index
        }
        obj.exit %end, %false : index, i1
      }
      func.return %r#0, %r#1 : index, i1
    }"""
    assert run(text, start).results == expected
