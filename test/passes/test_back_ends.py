"""obj-optimize emits only what the back end takes, and gives up no more than that needs."""

import re

import pytest
from xdsl.ir import Dialect
from xdsl.parser import Parser

from xdsl_escape import api, interpreter
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.passes.obj_optimize import ObjOptimizePass

# %once needs no control flow, %sum a value round the loop, %flag one out of the branch, and %table
# has a run-time index.
LOCALS = """
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %once = memref.alloc() : memref<index>
  %sum = memref.alloc() : memref<index>
  %flag = memref.alloc() : memref<index>
  %table = memref.alloc() : memref<8xindex>
  memref.store %n, %once[] : memref<index>
  memref.store %c0, %sum[] : memref<index>
  memref.store %c0, %flag[] : memref<index>
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %sum[] : memref<index>
    %new = arith.addi %old, %i : index
    memref.store %new, %sum[] : memref<index>
    memref.store %new, %table[%i] : memref<8xindex>
  }
  %is_one = arith.cmpi eq, %n, %c1 : index
  scf.if %is_one {
    memref.store %n, %flag[] : memref<index>
  }
  %at = memref.load %flag[] : memref<index>
  %a = memref.load %table[%c0] : memref<8xindex>
  %b = memref.load %once[] : memref<index>
  %c = memref.load %sum[] : memref<index>
  %ab = arith.addi %a, %b : index
  %abc = arith.addi %ab, %c : index
  %all = arith.addi %abc, %at : index
  func.return %all : index
}
"""

SCRATCH = """
func.func private @fill(%buffer: memref<?xindex>, %i: index) attributes {no_inline} {
  memref.store %i, %buffer[%i] : memref<?xindex>
  func.return
}
func.func @main(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %i = arith.subi %n, %c1 : index
  %fixed = memref.alloc() : memref<8xindex>
  %sized = memref.alloc(%n) : memref<?xindex>
  %c0 = arith.constant 0 : index
  scf.for %j = %c0 to %n step %c1 {
    memref.store %j, %fixed[%j] : memref<8xindex>
  }
  func.call @fill(%sized, %i) : (memref<?xindex>, index) -> ()
  %a = memref.load %fixed[%i] : memref<8xindex>
  %b = memref.load %sized[%i] : memref<?xindex>
  %sum = arith.addi %a, %b : index
  memref.dealloc %fixed : memref<8xindex>
  memref.dealloc %sized : memref<?xindex>
  func.return %sum : index
}
"""

UNSET = """
func.func @{name}(%set: i1, %x: {type}) {{
  %cell = memref.alloca() : memref<{type}>
  scf.if %set {{
    memref.store %x, %cell[] : memref<{type}>
  }}
  %found = memref.load %cell[] : memref<{type}>
  "test.op"(%found) : ({type}) -> ()
  func.return
}}
"""


def parsed(text):
    return Parser(new_context(), text).parse_module()


def optimised(text, options=""):
    api.optimize(module := parsed(text), f"obj-optimize{{{options}}}")
    if "@main" in text:
        for n in (1, 5):
            before, after = (interpreter.run(m, "main", [n]) for m in (parsed(text), module))
            assert after.results == before.results
    return str(module)


def in_memory(text):
    return dict(re.findall(r"%(\w+) = memref\.(alloca?)\(", text))


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("", {"table": "alloca"}),
        ('lacks="memref.alloca"', {"table": "alloc"}),
        ("lacks=loop-values", {"sum": "alloca", "table": "alloca"}),
        ("lacks=branch-values", {"flag": "alloca", "table": "alloca"}),
        ("takes=input", dict.fromkeys(("sum", "flag", "table"), "alloc")),
        ('takes=input,loop-values,"memref.alloca"', {"flag": "alloca", "table": "alloca"}),
        ('takes=arith,func,scf,"memref.alloc","memref.load","memref.store"', {"table": "alloc"}),
        ("skip=obj-stack-promote", {"table": "alloc"}),
        ('stage-options="obj-stack-promote{max-object-bytes=63}"', {"table": "alloc"}),
        ('stage-options="obj-stack-promote{max-object-bytes=64}"', {"table": "alloca"}),
    ],
)
def test_only_what_needs_a_lacked_construct_stays(options, left):
    assert in_memory(optimised(LOCALS, options)) == left


@pytest.mark.parametrize("options", ["lacks=loop-values,branch-values", "takes=input"])
def test_no_later_stage_brings_a_lacked_form_back(options):
    assert "-> (" in optimised(LOCALS)
    assert "-> (" not in optimised(LOCALS, options)


def test_blocks_take_no_arguments():
    api.optimize(module := parsed(LOCALS), "obj-lower-control")
    before, after = str(module), optimised(str(module), "lacks=block-arguments")
    assert in_memory(after).keys() == {"sum", "flag", "table"}
    assert len(re.findall(r"^ *\^\w+\(", after, re.M)) <= len(
        re.findall(r"^ *\^\w+\(", before, re.M)
    )


def test_a_stage_does_less_before_it_is_switched_off():
    assert "scf.if" in optimised(SCRATCH)
    text = optimised(SCRATCH, 'lacks="scf.if"')
    assert "scf.if" not in text
    assert in_memory(text) == {"fixed": "alloca", "sized": "alloc"}


def test_with_every_stage_skipped_nothing_changes():
    stages = (
        "obj-partial-sroa,obj-simplify,obj-inline,obj-elide-locks,obj-flatten-calls,obj-forward,"
        "obj-stack-promote,obj-reuse,obj-zone-promote"
    )
    for text in (LOCALS, SCRATCH):
        assert optimised(text, f"skip={stages}") == str(parsed(text))


def test_explain_names_what_the_back_end_lacks():
    report = api.explain(parsed(LOCALS), 'obj-optimize{lacks=loop-values,"memref.alloca"}').text()
    assert "not replaced: the back end lacks loop-values" in report
    assert "did not run: the back end lacks memref.alloca" in report


@pytest.mark.parametrize(
    ("type", "stand_in"),
    [
        ("i32", "arith.constant 0 : i32"),
        ("f64", "arith.constant 0.000000e+00 : f64"),
        ("vector<2xf32>", "arith.constant dense<0.000000e+00> : vector<2xf32>"),
        ("memref<?x2xf32>", "memref.alloca(%c0) : memref<?x2xf32>"),
        ("memref<1000xf32>", "memref.alloca() : memref<0xf32>"),
        ("memref<?xf32, strided<[?], offset: ?>>", "memref.alloca() : memref<0xf32>"),
    ],
)
def test_poison_appears_only_in_a_module_that_has_ub(type, stand_in):
    text = UNSET.format(name="f", type=type)
    assert stand_in in optimised(text)
    assert "ub." not in optimised(text)
    assert "ub.poison" in optimised(text + "func.func @never() { ub.unreachable }")


def test_poison_stays_where_a_slot_would_cost_a_tail_call():
    text = """
    obj.class @Holder { obj.field @buffer : memref<?xf32> }
    func.func @again(%given: memref<?xf32>) {
      %holder = obj.alloc @Holder
      %unset = obj.load %holder[@Holder::@buffer] : memref<?xf32>
      func.call @again(%unset) : (memref<?xf32>) -> ()
      func.return
    }
    """
    assert "memref.alloca" not in optimised(text)
    assert "memref.alloca" in optimised(
        text.replace("func.return", '"test.op"() : () -> ()\nfunc.return')
    )


def test_replacement_retreats_only_in_the_function_that_needs_a_lacked_op():
    text = UNSET.format(name="f", type="memref<*xf32>") + UNSET.format(name="g", type="i32")
    assert "ub.poison" in optimised(text)
    first, second = optimised(text, "lacks=ub").split("@g")
    assert "ub." not in first + second
    assert (in_memory(first), in_memory(second)) == ({"cell": "alloca"}, {})


def test_exceptions_that_need_a_lacked_construct_are_refused_before_any_edit():
    text = """
    obj.class @Error {}
    func.func private @fail() -> i64 {
      %error = obj.alloc @Error
      obj.throw %error
    }
    func.func @main() -> i64 {
      %r = func.call @fail() : () -> i64
      func.return %r : i64
    }
    """
    with pytest.raises(api.Error, match=r"obj-lower-exceptions cannot do without obj\.uncaught"):
        api.optimize(module := parsed(text), 'obj-optimize{lacks="obj.uncaught"}')
    assert str(module) == str(parsed(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": ("inline",)}, "skip has 'inline', but the stages are obj-partial-sroa, "),
        ({"lacks": ("memref.aloca",)}, "lacks has 'memref.aloca', which is no op, dialect or"),
        ({"lacks": ("input",)}, "lacks has 'input'"),
        ({"takes": ("loop-value",)}, "takes has 'loop-value'"),
        ({"takes": "input"}, "takes is a tuple of names"),
        ({"stage_options": "cse"}, "stage-options has 'cse'"),
        ({"stage_options": "obj-inline{"}, "stage-options is not written as a pipeline"),
        ({"stage_options": "obj-inline{max-size=-1}"}, "obj-inline: max-size cannot be negative"),
        ({"stage_options": "obj-inline{max-size=true}"}, "obj-inline: max-size must be a number"),
        ({"stage_options": "obj-inline{max-size=big}"}, "obj-inline: Incompatible types"),
        ({"stage_options": 'obj-inline{profile="p"}'}, "stage-options cannot have profile"),
    ],
)
def test_a_mistake_in_the_options_is_an_error(options, message):
    with pytest.raises(ValueError, match=re.escape(f"obj-optimize: {message}")):
        ObjOptimizePass(**options)


@pytest.mark.parametrize(
    "options", ["lacks=alloca", 'lacks="memrf.alloca"', "takes=inputs", "takes=input,memrf"]
)
def test_a_misspelt_dialect_is_an_error(options):
    with pytest.raises(api.Error, match="which is no op, dialect or one of"):
        optimised(LOCALS, options)


def test_a_dialect_of_the_context_or_the_module_may_be_named():
    context = new_context()
    context.allow_unregistered = True
    context.load_dialect(Dialect("mine"))
    module = Parser(context, LOCALS + '"other.op"() : () -> ()').parse_module()
    ObjOptimizePass(lacks=("mine", "other.op")).apply(context, module)
    assert in_memory(str(module)) == {"table": "alloca"}
