"""A dialect of pairs, described from outside. Lowered to memref and scf, it can be run."""

from dataclasses import dataclass

import pytest
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, SymbolRefAttr, UnitAttr, i64
from xdsl.ir import Block, Dialect, ParametrizedAttribute, Region, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.rewriter import Rewriter
from xdsl.traits import IsolatedFromAbove, IsTerminator

from xdsl_escape import api, interpreter, models
from xdsl_escape.analysis.escape import Escape, EscapeAnalysis
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.dialects import obj


@irdl_attr_definition
class Pair(ParametrizedAttribute, TypeAttribute):
    name = "pairs.pair"


@irdl_attr_definition
class Link(ParametrizedAttribute, TypeAttribute):
    name = "pairs.link"


def define(name, *traits):
    members = {
        "name": f"pairs.{name}",
        "ins": var_operand_def(),
        "outs": var_result_def(),
        "bodies": var_region_def(),
        "traits": traits_def(*traits),
    }
    return irdl_op_definition(type(name.title(), (IRDLOperation,), members))


OPS = New, Get, Set, Free, Call, Times, Either = [
    define(name) for name in ("new", "get", "set", "free", "call", "times", "either")
]
Give = define("give", IsTerminator())


def cell_of(op):
    return op.attributes["cell"].value.data


@dataclass  # So it has no hash.
class Pairs(models.Objects):
    zeroed = True

    def cells(self, type):
        return [i64, i64]

    def allocate(self, type, contents):
        size = arith.ConstantOp(IntegerAttr(16, i64))
        new = New.create(operands=[size.result], result_types=[type])
        return [size, new, *(self.store(new.results[0], *cell) for cell in enumerate(contents))]

    def load(self, reference, cell):
        # As where an access takes a constant, the value is not the only result of its type.
        number = arith.ConstantOp(IntegerAttr(cell, i64))
        attributes = {"cell": number.value}
        operands = [reference, number.result]
        return [number, Get.create(operands=operands, result_types=[i64], attributes=attributes)]

    def store(self, reference, cell, value):
        return Set.create(operands=[reference, value], attributes={"cell": IntegerAttr(cell, i64)})

    def on_stack(self, allocation):
        return New.create(result_types=[Pair()], attributes={"local": UnitAttr()})


class Links(Pairs):
    def cells(self, type):
        return [Link()]


models.describe_objects(Pair, Pairs())
models.describe_objects(Link, Links())
models.describe_op(New, lambda op: models.allocation(op, on_stack="local" in op.attributes))
models.describe_op(Get, lambda op: models.load(op.ins[0], cell_of(op)))
models.describe_op(Set, lambda op: models.store(op.ins[0], cell_of(op), op.ins[1]))
models.describe_op(Free, lambda op: models.free(op.ins[0]))
models.describe_op(Call, lambda op: models.call(op, op.attributes["to"].string_value()))
models.describe_op(Times, lambda op: models.loop(op, first_operand=1))
models.describe_op(Either, models.choice)
models.describe_op(Give, models.yielding)

BUFFER = MemRefType(i64, [2])

PROGRAM = """
obj.global @kept : !pairs.pair

func.func private @bump(%p: !pairs.pair, %by: i64) attributes {no_inline} {
  %old = "pairs.get"(%p) {cell = 1} : (!pairs.pair) -> i64
  %new = arith.addi %old, %by : i64
  "pairs.set"(%p, %new) {cell = 1} : (!pairs.pair, i64) -> ()
  func.return
}

func.func @main(%n: index, %x: i64, %rare: i1) -> i64 {
  %p = "pairs.new"() : () -> !pairs.pair
  "pairs.times"(%n) ({
    "pairs.call"(%p, %x) {to = @bump} : (!pairs.pair, i64) -> ()
    "pairs.give"() : () -> ()
  }) : (index) -> ()
  "pairs.either"(%rare) ({
    obj.store_global %p, @kept : !pairs.pair
    "pairs.give"() : () -> ()
  }, {
    "pairs.give"() : () -> ()
  }) : (i1) -> ()
  %sum = "pairs.get"(%p) {cell = 1} : (!pairs.pair) -> i64
  "pairs.free"(%p) : (!pairs.pair) -> ()
  func.return %sum : i64
}
"""


def parse(text):
    context = new_context()
    context.load_dialect(Dialect("pairs", [*OPS, Give], [Pair, Link]))
    return Parser(context, text).parse_module()


def lowered(op):
    def index(value):
        return arith.ConstantOp(IntegerAttr(value, IndexType()))

    if isinstance(op, New):
        make = memref.AllocaOp if "local" in op.attributes else memref.AllocOp
        new, zero = make.get(i64, shape=[2]), arith.ConstantOp(IntegerAttr(0, i64))
        cells = [index(0), index(1)]
        stores = [memref.StoreOp.get(zero, new, [cell]) for cell in cells]
        return [new, zero, *cells, *stores], new.results
    if isinstance(op, Get):
        return [cell := index(cell_of(op)), memref.LoadOp.get(op.ins[0], [cell])], None
    if isinstance(op, Set):
        return [cell := index(cell_of(op)), memref.StoreOp.get(op.ins[1], op.ins[0], [cell])], None
    if isinstance(op, Free):
        return [memref.DeallocOp.get(op.ins[0])], None
    if isinstance(op, Call):
        return [func.CallOp(op.attributes["to"], op.ins, op.result_types)], None
    if isinstance(op, Give):
        return [scf.YieldOp(*op.ins)], None
    regions = [op.detach_region(0) for _ in op.regions]
    if isinstance(op, Either):
        return [scf.IfOp(op.ins[0], op.result_types, *regions)], None
    regions[0].block.insert_arg(IndexType(), 0)
    start, step = index(0), index(1)
    return [start, step, scf.ForOp(start, op.ins[0], step, op.ins[1:], regions[0])], None


def run(module, *arguments):
    module = parse(str(module).replace("!pairs.pair", str(BUFFER)))
    for op in list(module.walk(region_first=True)):
        if op.name.startswith("pairs."):
            Rewriter.replace_op(op, *lowered(op))
    outcome = interpreter.run(module, "main", arguments)
    return outcome.results, outcome.counters.heap_allocations


@pytest.mark.parametrize(
    "pipeline", ["obj-optimize", "obj-stack-promote", "obj-flatten-calls,obj-partial-sroa"]
)
@pytest.mark.parametrize("rare", [0, 1])
def test_only_what_escapes_is_allocated(pipeline, rare):
    module = parse(PROGRAM)
    api.optimize(module, pipeline)
    assert run(module, 3, 5, rare) == ((15,), rare)


def test_the_analysis_sees_through_a_call():
    module = parse(PROGRAM.replace("obj.store_global %p, @kept : !pairs.pair", ""))
    new = next(op for op in module.walk() if isinstance(op, New))
    assert EscapeAnalysis().escape(new.results[0]) is Escape.CALLEE


def test_a_call_to_nothing_is_unknown_code():
    module = parse(PROGRAM)
    call = next(op for op in module.walk() if isinstance(op, Call))
    call.attributes["to"] = SymbolRefAttr("missing")
    assert "used by pairs.call, which has no model" in api.explain(module).text()


def test_a_block_that_gets_a_reference_from_its_op_is_unknown_code():
    either = Either.create(regions=[])
    block = Block([Give.create()], arg_types=[Pair()])
    either.add_region(Region(block))
    assert models.choice(either) is None
    block.erase_arg(block.args[0])
    assert models.choice(either) is not None


@pytest.mark.parametrize("pipeline", ["obj-optimize", "obj-forward"])
def test_a_null_of_the_dialect_does_not_become_undefined(pipeline):
    module = parse("""func.func @main() -> !pairs.link {
      %link = "pairs.new"() : () -> !pairs.link
      %null = "pairs.get"(%link) {cell = 0} : (!pairs.link) -> !pairs.link
      func.return %null : !pairs.link
    }""")
    before = str(module)
    api.optimize(module, pipeline)
    assert str(module) == before


@pytest.mark.parametrize(
    "op",
    [
        '"pairs.set"(%q, %x, %p) {cell = 0} : (!pairs.pair, i64, !pairs.pair) -> ()',
        '"pairs.times"(%p) ({ "pairs.give"() : () -> () }) : (!pairs.pair) -> ()',
        '"pairs.either"(%p) ({ "pairs.give"() : () -> () }) : (!pairs.pair) -> ()',
    ],
)
def test_a_reference_that_a_description_leaves_out_escapes(op):
    module = parse(f"""func.func @main(%q: !pairs.pair, %x: i64) {{
      %p = "pairs.new"() : () -> !pairs.pair
      {op}
      func.return
    }}""")
    new = next(op for op in module.walk() if isinstance(op, New))
    assert EscapeAnalysis().escape(new.results[0]) is Escape.GLOBAL


@pytest.mark.parametrize("cell", [-1, 2])
def test_a_cell_out_of_range_is_unknown_code(cell):
    pair = New.create(result_types=[Pair()]).results[0]
    assert models.load(pair, cell) is None
    assert models.store(pair, cell, arith.ConstantOp(IntegerAttr(0, i64)).result) is None


def test_an_isolated_region_is_unknown_code():
    sealed = define("sealed", IsolatedFromAbove()).create(regions=[Region(Block([Give.create()]))])
    assert models.choice(sealed) is None
    assert models.loop(sealed) is None


def test_a_load_of_another_type_than_its_cell_is_refused():
    module = parse("""func.func @main() -> f64 {
      %p = "pairs.new"() : () -> !pairs.pair
      %x = "pairs.get"(%p) {cell = 0} : (!pairs.pair) -> f64
      func.return %x : f64
    }""")
    with pytest.raises(ValueError, match=r"pairs.get must have the results \(i64\)"):
        api.optimize(module)


@pytest.mark.parametrize("type", [MemRefType, obj.RefType])
def test_built_in_objects_cannot_be_described_again(type):
    with pytest.raises(ValueError, match="built-in"):
        models.describe_objects(type, Pairs())


def test_the_names_are_frozen():
    names = "allocation call choice describe_objects describe_op free load loop store yielding"
    assert set(models.__all__) == {"Meaning", "access", "Objects", *names.split()}


def test_a_wrong_description_is_refused():
    pair = New.create(result_types=[Pair()]).results[0]
    number = arith.ConstantOp(IntegerAttr(0, IndexType())).result
    with pytest.raises(ValueError, match="holds i64, not index"):
        models.store(pair, 0, number)
    with pytest.raises(ValueError, match="have not been described"):
        models.free(number)
