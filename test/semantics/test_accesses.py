"""Ops of a user's that access buffers, described in a line or by xDSL's effect traits."""

import pytest
from xdsl.dialects.builtin import MemRefType, f32
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import (
    EffectInstance,
    MemoryEffect,
    MemoryEffectKind,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
)

from xdsl_escape import api, models
from xdsl_escape.api.pipeline import new_context


class WritesItsOperand(MemoryEffect):
    @classmethod
    def get_effects(cls, op):
        return {EffectInstance(MemoryEffectKind.WRITE, op.operands[0])}


def define(*traits):
    members = {"name": "my.op", "ins": var_operand_def(), "outs": var_result_def()}
    return irdl_op_definition(
        type("Op", (IRDLOperation,), members | {"traits": traits_def(*traits)})
    )


def optimized(op_class, result="f32"):
    """Returns whether the buffer left the heap, and whether the load after the op stayed."""
    context = new_context()
    context.load_op(op_class)
    text = f"""
    func.func @main(%x: f32) -> (f32, {result}) {{
      %a = memref.alloc() : memref<f32>
      memref.store %x, %a[] : memref<f32>
      %r = "my.op"(%a) : (memref<f32>) -> {result}
      %v = memref.load %a[] : memref<f32>
      func.return %v, %r : f32, {result}
    }}"""
    api.optimize(module := Parser(context, text).parse_module())
    assert "memref.store" in str(module)
    return "memref.alloca" in str(module), "memref.load" in str(module)


@pytest.mark.parametrize("loads", [False, True], ids=["reads", "writes too"])
def test_a_description_of_one_line(loads):
    op_class = define()
    models.describe_op(
        op_class, lambda op: models.access(reads=op.ins, writes=op.ins if loads else ())
    )
    assert optimized(op_class) == (True, loads)


def test_a_buffer_that_the_description_leaves_out_escapes():
    models.describe_op(op_class := define(), lambda op: models.access())
    assert optimized(op_class) == (False, True)


def test_an_access_is_of_memrefs():
    op = define().create(result_types=[f32, MemRefType(f32, [])])
    with pytest.raises(ValueError, match="not of f32"):
        models.access(reads=op.results)


def test_a_declared_read_is_believed():
    assert optimized(define(MemoryReadEffect())) == (True, False)


def test_a_declared_write_of_the_buffer_is_believed():
    assert optimized(define(MemoryReadEffect(), WritesItsOperand())) == (True, True)


@pytest.mark.parametrize("trait", [MemoryWriteEffect, MemoryFreeEffect, NoMemoryEffect])
def test_an_op_that_could_keep_the_buffer_is_not_believed(trait):
    is_promoted, _ = optimized(define(trait()))
    assert not is_promoted


@pytest.mark.parametrize("result", ["index", "i64", "!llvm.ptr", "tensor<f32>", "memref<f32>"])
def test_a_result_that_could_be_the_address_is_an_escape(result):
    is_promoted, _ = optimized(define(MemoryReadEffect()), result)
    assert not is_promoted
