"""Faults that a pass can make but no text can spell. test/passes/obj-verify.mlir has the rest."""

import pytest
from xdsl.dialects import cf, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.dialects import obj
from xdsl_escape.support.errors import UserError


def function(name, *blocks):
    return func.FuncOp(name, ([], []), Region(blocks))


def test_use_of_an_erased_value():
    null = obj.NullOp()
    module = ModuleOp([function("f", Block([null, obj.LockOp(null.result), func.ReturnOp()]))])
    verify(module)
    Rewriter.erase_op(null, safe_erase=False)
    with pytest.raises(UserError, match="lock uses an erased value"):
        verify(module)


def test_use_of_a_value_that_was_never_inserted():
    module = ModuleOp([function("f", Block([obj.LockOp(obj.NullOp().result), func.ReturnOp()]))])
    with pytest.raises(UserError, match="using value defined out of its IsolatedFromAbove parent"):
        verify(module)


def test_branch_into_another_function():
    end = Block([func.ReturnOp()])
    owner = function("owner", Block([cf.BranchOp(end)]), end)
    module = ModuleOp([owner, function("intruder", Block([cf.BranchOp(end)]))])
    with pytest.raises(UserError, match="br branches to a block of another region"):
        verify(module)
