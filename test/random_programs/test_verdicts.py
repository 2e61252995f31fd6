"""The check of the escape analysis notices each kind of wrong answer."""

from dataclasses import replace

import pytest

from random_programs.oracle import parse
from xdsl_escape.analysis.escape import Alias, Effect, Escape, EscapeAnalysis
from xdsl_escape.checking._verdicts import WrongVerdict, check_verdicts

PROGRAM = """
obj.class @Box { obj.field @v : i64 }
obj.global @shared : !obj.ref
func.func private @make() -> !obj.ref {
  %returned = obj.alloc @Box
  func.return %returned : !obj.ref
}
func.func private @set(%box: !obj.ref, %x: i64) -> !obj.ref {
  obj.store %x, %box[@Box::@v] : i64
  func.return %box : !obj.ref
}
func.func @main(%x: i64) -> i64 {
  %published = obj.alloc @Box
  obj.store_global %published, @shared : !obj.ref
  %first = func.call @make() : () -> !obj.ref
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %last = scf.for %i = %c1 to %c3 step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %lent = obj.alloc @Box
    %v = obj.load %old[@Box::@v] : i64
    %same = func.call @set(%lent, %v) : (!obj.ref, i64) -> !obj.ref
    scf.yield %same : !obj.ref
  }
  func.return %x : i64
}"""


def judging(name, state):
    return lambda right, value: state if value.name_hint == name else right


def changing(**fields):
    return lambda right, _: replace(right, **fields)


def all_fresh(right, function):
    return replace(right, fresh_results=range(len(function.function_type.outputs)))


@pytest.mark.parametrize(
    ("question", "wrong", "kind"),
    [
        ("escape", judging("published", Escape.CALLEE), "a private object reaches a global"),
        ("escape", judging("returned", Escape.CALLEE), "a private object outlasts its call"),
        ("escape", judging("lent", Escape.LOCAL), "a local object reaches a callee"),
        ("alias", lambda *_: Alias.NO, "references without alias are equal"),
        ("lifetime", changing(outlives_iteration=False), "an object outlives its iteration"),
        ("mod_ref", lambda right, *_: right & ~Effect.WRITE, "mod/ref lacks WRITE"),
        ("summary", changing(effects=Effect.READ), "a summary lacks WRITE"),
        ("summary", all_fresh, "a result is not fresh"),
    ],
)
def test_a_wrong_answer_is_caught(monkeypatch, question, wrong, kind):
    module, ask = parse(PROGRAM), getattr(EscapeAnalysis, question)
    check_verdicts(module, "main", [0])
    monkeypatch.setattr(EscapeAnalysis, question, lambda it, *args: wrong(ask(it, *args), *args))
    with pytest.raises(WrongVerdict, match=kind):
        check_verdicts(module, "main", [0])
