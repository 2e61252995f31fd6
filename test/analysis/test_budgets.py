"""A spent budget gives a safe answer for one part of the module, and the explanation says so."""

import large_programs
import pytest
from random_programs.oracle import parse

from xdsl_escape import api, interpreter
from xdsl_escape.analysis.escape import program
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to import constraints, widening
from xdsl_escape.passes import obj_optimize
from xdsl_escape.passes.obj_inline._plan.frequencies import TRIPS, Frequencies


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
    obj.global @kept : !obj.ref
    func.func private @rotate(%wide: !obj.ref) attributes {{no_inline}} {{
      {moves}
      func.return
    }}
    func.func private @look(%wide: !obj.ref) attributes {{no_inline}} {{
      %first = obj.load %wide[@Wide::@f0] : !obj.ref
      func.return
    }}
    func.func @costly() {{
      %rotated = obj.alloc @Wide
      func.call @rotate(%rotated) : (!obj.ref) -> ()
      func.return
    }}
    func.func @cheap() {{
      %seen = obj.alloc @Wide
      func.call @look(%seen) : (!obj.ref) -> ()
      func.return
    }}"""


def test_a_summary_is_bounded():
    module = parse(links(300))
    summary = Analyses(module).program.summary(function(module, "rotate"))
    assert 0 < summary.size <= widening._MOST_FACTS


def test_a_function_over_its_budget_is_unknown_code(monkeypatch):
    monkeypatch.setattr(constraints, "_STEPS_PER_OP", 0)
    monkeypatch.setattr(constraints, "_FEWEST_STEPS", 50)
    module = parse(links(30))
    text = api.explain(module, "obj-stack-promote").text()
    assert "@rotate used up its budget, so it counts as unknown code" in text
    assert "stack" not in str(function(module, "costly"))
    assert "stack" in str(function(module, "cheap"))


@pytest.mark.parametrize(
    ("limit", "words"),
    [("_MOST_FINE_ROUNDS", "its fields are not told apart"), ("_MOST_ROUNDS", "unknown code")],
)
def test_a_cycle_over_its_budget_is_still_right(monkeypatch, limit, words):
    text = large_programs.program("node_classes", 100)
    expected = interpreter.run(parse(text), "main", [3]).results
    monkeypatch.setattr(program, limit, 0 if limit == "_MOST_FINE_ROUNDS" else 1)
    assert words in api.explain(module := parse(text)).text()
    assert interpreter.run(module, "main", [3]).results == expected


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
    monkeypatch.setattr(obj_optimize, "_WORK_BY_TURN", (0,))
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
    assert found == {"main": 1, "outer": TRIPS, "inner": TRIPS**2, "report": 0}
