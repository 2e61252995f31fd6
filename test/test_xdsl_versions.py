"""What differs between versions of xDSL and llvmlite. CI runs this file on each that it tries."""

from pathlib import Path

import pytest
from xdsl.dialects import memref
from xdsl.parser import Parser

from xdsl_escape import api
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli import main
from xdsl_escape.support import xdsl_versions

POINT = str(Path(__file__).parents[1] / "examples" / "point.mlir")
OTHERS_WORK = "the other passes, explain and run --engine interp work"


@pytest.mark.parametrize(
    ("xdsl", "llvmlite", "cause"),
    [
        ((0, 67), (0, 50), "native code needs xdsl 0.68 or later, and this is 0.67"),
        ((0, 69), (0, 47), "native code needs llvmlite 0.50 or later, and this is 0.47"),
    ],
)
def test_native_code_that_the_versions_rule_out_is_one_line(
    monkeypatch, capfd, tmp_path, xdsl, llvmlite, cause
):
    monkeypatch.setattr(xdsl_versions, "_version_of", {"xdsl": xdsl, "llvmlite": llvmlite}.get)
    for command in (["run", "--arg=3"], ["build", "-o", str(tmp_path / "program")]):
        assert main([*command, POINT]) == 1
        assert capfd.readouterr() == ("", f"error: {cause}; {OTHERS_WORK}\n")
    with pytest.raises(api.Error, match=cause):
        api.jit(Parser(new_context(), Path(POINT).read_text(encoding="utf-8")).parse_module())
    assert main(["run", POINT, "--arg=3", "--engine=interp"]) == 0
    assert main(["explain", POINT]) == 0


def test_the_ub_dialect_is_there():
    text = "func.func @f() {\n  %x = ub.poison : i32\n  ub.unreachable\n}"
    (function,) = Parser(new_context(), text).parse_module().ops
    kinds = [type(op) for op in function.body.ops]
    assert kinds == [xdsl_versions.ub.PoisonOp, xdsl_versions.ub.UnreachableOp]
    assert str(function) == text


def test_an_op_class_that_is_missing_matches_no_op():
    assert xdsl_versions.op_class(memref, "AllocOp") is memref.AllocOp
    missing = xdsl_versions.op_class(memref, "NeverOp")
    assert not any(issubclass(kind, missing) for kind in memref.MemRef.operations)
