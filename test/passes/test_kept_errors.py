"""An op that fails still does after any pass: at its own position, and after the same output."""

import pytest
from native.programs import parse

from xdsl_escape import api, interpreter
from xdsl_escape.checking.baseline import Baseline, Invocation
from xdsl_escape.support.errors import UserError

PRELUDE = """obj.class @Account {
  obj.field @id : i64
  obj.field @balance : i64
  obj.method "reset" = @reset
}
obj.class @Tag { obj.field @v : i64 }
obj.global @kept : !obj.ref
func.func private @reset(%self: !obj.ref, %v: i64) {
  obj.store %v, %self[@Account::@balance] : i64
  func.return
}
func.func private @hide(%p: !obj.ref) -> !obj.ref attributes {no_inline} {
  obj.store_global %p, @kept : !obj.ref
  %same = obj.load_global @kept : !obj.ref
  func.return %same : !obj.ref
}
func.func @main(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %x = arith.constant 42 : i64
  %null = obj.null
  %bad = arith.cmpi ne, %n, %c0 : index
  %minus = arith.subi %c0, %n : index
  %array = obj.alloc_array %c4 : i64
  %account = obj.alloc @Account
  %tag = obj.alloc @Tag
  %maybe = arith.select %bad, %null, %account : !obj.ref
  %either = arith.select %bad, %tag, %account : !obj.ref
  printf.print_format "before\\n"
"""

NULL = "null reference"
RANGE = "index 1000 is out of range for length 4"
METHOD = 'the object has no method "reset" of type (!obj.ref, i64) -> ()'
NOT_HELD = "unlock of an object that this thread does not hold"
RESET = 'obj.invoke "reset"({}, %x) : (!obj.ref, i64) -> ()'
HIDE = "%hidden = func.call @hide({}) : (!obj.ref) -> !obj.ref"

# The op that fails is marked. Each program is right for 0, and wrong for 1000.
CASES = {
    "forwarded element": (
        RANGE,
        "!obj.store_element %x, %array[%n] : i64",
        "%v = obj.load_element %array[%n] : i64",
    ),
    "unused element": (RANGE, "!%v = obj.load_element %array[%n] : i64"),
    "constant index": (
        RANGE,
        "%far = arith.constant 1000 : index",
        "scf.if %bad {",
        "!obj.store_element %x, %array[%far] : i64",
        "}",
    ),
    "load": (NULL, "!%v = obj.load %maybe[@Account::@id] : i64"),
    "dead store": (NULL, "!obj.store %x, %maybe[@Account::@id] : i64"),
    "copy": (NULL, "!%copy = obj.copy %maybe"),
    "length": (NULL, "%a = arith.select %bad, %null, %array : !obj.ref", "!%size = obj.length %a"),
    "lock": (NULL, "!obj.lock %maybe", "obj.unlock %maybe"),
    "null receiver": (NULL, HIDE.format("%maybe"), "!" + RESET.format("%hidden")),
    "negative length": ("negative length -1000", "!%unused = obj.alloc_array %minus : i64"),
    "range": (
        "1000 elements from index 0 are out of range",
        "!obj.copy_elements %array[%c0], %array[%c0], %n : i64",
    ),
    "virtual receiver": (METHOD, "!" + RESET.format("%either")),
    "real receiver": (METHOD, HIDE.format("%either"), "!" + RESET.format("%hidden")),
    "unlock": (NOT_HELD, "obj.lock %account", "!obj.unlock %either"),
    "unlock twice": (
        NOT_HELD,
        "obj.lock %tag",
        "scf.if %bad { obj.unlock %tag }",
        "!obj.unlock %tag",
    ),
}

PIPELINES = [
    "obj-optimize",
    "obj-simplify",
    "obj-partial-sroa",
    "obj-forward",
    "obj-inline",
    "obj-elide-locks",
    "obj-flatten-calls",
    "obj-stack-promote,obj-reuse,obj-zone-promote",
    "canonicalize,cse,dce",
]


def program(name):
    """With the report that it must end in."""
    cause, *lines = CASES[name]
    line = PRELUDE.count("\n") + 1 + [text[0] for text in lines].index("!")
    body = "\n".join(text.removeprefix("!") for text in lines)
    text = f'{PRELUDE}{body}\nprintf.print_format "after\\n"\nfunc.return %x : i64\n}}'
    return text, f"test.mlir:{line}:1: error: {cause}"


def optimised(text, pipeline="obj-optimize"):
    api.optimize(module := parse(text), f"{pipeline},obj-verify")
    return module


@pytest.mark.parametrize("name", CASES)
def test_every_pass_keeps_the_error(name):
    text, report = program(name)
    right, wrong = (Baseline(parse(text), Invocation("main", [n])) for n in (0, 1000))
    assert (right.outcome.error, right.outcome.output) == (None, b"before\nafter\n")
    assert (wrong.outcome.error, wrong.outcome.output) == (report, b"before\n")
    for pipeline in PIPELINES:
        module = optimised(text, pipeline)
        right.interpret(module)
        wrong.interpret(module)


@pytest.mark.parametrize("name", CASES)
def test_native_code_keeps_the_error(name):
    text, _ = program(name)
    Baseline(parse(text), Invocation("main", [1000])).run_natively(optimised(text))


@pytest.mark.parametrize("name", ["constant index", "load", "lock", "virtual receiver", "unlock"])
def test_a_check_makes_no_object_real(name):
    text, report = program(name)
    module = optimised(text)
    assert "obj.alloc" not in str(module)
    assert "obj.materialize" not in str(module)
    with pytest.raises(UserError) as caught:
        interpreter.run(module, "main", [1000], capture=True)
    assert str(caught.value) == report
