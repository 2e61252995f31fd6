"""A spent budget gives a safe answer for one part of the module, and the explanation says so."""

import large_programs
import pytest
from random_programs.oracle import parse

from xdsl_escape import api, interpreter
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes import obj_optimize
from xdsl_escape.passes.obj_inline._plan.frequencies import Frequencies


def function(module, name):
    return next(op for op in module.ops if op.name == "func.func" and op.sym_name.data == name)


def links(count):
    """A class with many fields, and a function that rotates them."""
    fields = "\n".join(f"obj.field @f{i} : !obj.ref" for i in range(count))
    moves = "\n".join(
        f"""%v{i} = obj.load %wide[@Wide::@f{i}] : !obj.ref
        obj.store %v{i}, %wide[@Wide::@f{(i + 1) % count}] : !obj.ref"""
        for i in range(count)
    )
    return f"""
    obj.class @Wide {{ {fields} }}
    func.func private @rotate(%wide: !obj.ref) attributes {{no_inline}} {{
      {moves}
      func.return
    }}"""


def test_a_summary_is_bounded():
    def size(fields):
        module = parse(links(fields))
        return Analyses(module).program.summary(function(module, "rotate")).size

    assert 0 < size(600) <= size(300) < 300


def test_a_function_over_its_budget_is_unknown_code():
    """Each call is given one more object than the last, so the work grows with the square."""
    calls = "".join(
        f"""%new{i} = obj.alloc @Wide
        %any{i + 1} = arith.select %which, %any{i}, %new{i} : !obj.ref
        func.call @rotate(%any{i + 1}) : (!obj.ref) -> ()
        """
        for i in range(200)
    )
    module = parse(f"""{links(20)}
    func.func private @churn(%any0: !obj.ref, %which: i1) {{
      {calls}
      func.return
    }}
    func.func @costly(%which: i1) {{
      %churned = obj.alloc @Wide
      func.call @churn(%churned, %which) : (!obj.ref, i1) -> ()
      func.return
    }}
    func.func @cheap() {{
      %rotated = obj.alloc @Wide
      func.call @rotate(%rotated) : (!obj.ref) -> ()
      func.return
    }}""")
    text = api.explain(module, "obj-stack-promote").text()
    assert "@churn used up its budget, so it counts as unknown code" in text
    assert "stack" not in str(function(module, "costly"))
    assert "stack" in str(function(module, "cheap"))


def carousel(count):
    """Each level moves its arguments up by one, so a summary takes a round to follow each."""
    names = [f"%p{i}" for i in range(count)]
    signature = f"({'!obj.ref, ' * count}i64) -> ()"
    return f"""
    obj.class @Box {{ obj.field @v : i64 }}
    obj.global @kept : !obj.ref
    func.func private @turn({", ".join(f"{name}: !obj.ref" for name in names)}, %left: i64)
        attributes {{no_inline}} {{
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      obj.store_global %p0, @kept : !obj.ref
      %more = arith.cmpi sgt, %left, %c0 : i64
      scf.if %more {{
        %less = arith.subi %left, %c1 : i64
        func.call @turn({", ".join(names[1:])}, %p0, %less) : {signature}
      }}
      func.return
    }}
    func.func private @start(%turns: i64) attributes {{no_inline}} {{
      %other = obj.alloc @Box
      %last = obj.materialize @Box(%turns : i64)
      func.call @turn({"%other, " * (count - 1)}%last, %turns) : {signature}
      func.return
    }}
    func.func @main(%turns: i64) -> i64 {{
      func.call @start(%turns) : (i64) -> ()
      %kept = obj.load_global @kept : !obj.ref
      %v = obj.load %kept[@Box::@v] : i64
      func.return %v : i64
    }}"""


@pytest.mark.parametrize(
    ("count", "words"), [(20, "its fields are not told apart"), (60, "unknown code")]
)
def test_a_cycle_over_its_budget_is_still_right(count, words):
    assert words in api.explain(module := parse(carousel(count))).text()
    assert interpreter.run(module, "main", [count - 1]).results == (count - 1,)


def allow_the_rounds_no_work(monkeypatch):
    """A module that really uses up this budget takes too long for a test."""
    monkeypatch.setattr(obj_optimize, "_WORK_BY_TURN", (0,))


def test_rounds_that_stop_early_are_named(monkeypatch):
    words = "the rounds used up their budget"
    text = """
    obj.class @Box {}
    func.func private @make() -> !obj.ref {
      %box = obj.alloc @Box
      func.return %box : !obj.ref
    }
    func.func @main() -> !obj.ref {
      %box = func.call @make() : () -> !obj.ref
      func.return %box : !obj.ref
    }"""
    assert words not in api.explain(parse(text)).text()
    allow_the_rounds_no_work(monkeypatch)
    assert words in api.explain(parse(text)).text()


@pytest.mark.parametrize("kind", ["node_classes", "nested_closures", "many_functions"])
def test_explaining_changes_no_decision(kind):
    optimised, explained = (parse(large_programs.program(kind, 400)) for _ in range(2))
    api.optimize(optimised)
    api.explain(explained)
    assert str(explained) == str(optimised)


def test_frequencies_multiply_in_loops_and_vanish_on_failing_paths():
    module = parse("""
    func.func private @inner() { func.return }
    func.func private @report() { func.return }
    func.func private @outer(%n: index, %ok: i1) {
      obj.guard %ok else {
        func.call @report() : () -> ()
        ub.unreachable
      }
      scf.for %i = %n to %n step %n { func.call @inner() : () -> () }
      func.return
    }
    func.func @main(%n: index, %ok: i1) {
      scf.for %i = %n to %n step %n { func.call @outer(%n, %ok) : (index, i1) -> () }
      func.return
    }""")
    analyses = Analyses(module)
    frequencies = Frequencies(analyses.functions, analyses, analyses.program.calls)
    found = {f.sym_name.data: frequencies.of_function(f) for f in analyses.functions}
    assert (trips := found["outer"]) > 1
    assert found == {"main": 1, "outer": trips, "inner": trips**2, "report": 0}
