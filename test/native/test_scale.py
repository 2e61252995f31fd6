"""Nothing in the lowering recurses on the depth of nesting, and LLVM is spared the deepest."""

import pytest
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import ModuleOp, i1, i64
from xdsl.ir import Block, Region

from native.programs import parse
from xdsl_escape import native
from xdsl_escape.dialects import obj
from xdsl_escape.native.compile.compiler import host_machine
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module


def test_deep_nesting():
    entry = Block(arg_types=[i1, i64])
    condition, number = entry.args
    total = arith.AddiOp(number, number)
    inner = [total, obj.ExitOp(total.result)]
    ops = [scf.ExecuteRegionOp((), Region(Block(inner)))]
    for _ in range(2000):
        ops = [scf.IfOp(condition, (), [*ops, scf.YieldOp()])]
    entry.add_ops([*ops, func.ReturnOp(number)])
    module = ModuleOp([func.FuncOp("main", ([i1, i64], [i64]), Region(entry))])
    assert native.run(module, "main", [1, 21]).results == (42,)


def nests_of_loops(*depths):
    """It prints a dot for each nest."""
    body = "".join(
        "".join(f"scf.for %i{level} = %zero to %n step %n {{\n" for level in range(depth))
        + 'printf.print_format "."'
        + "}" * depth
        for depth in depths
    )
    return parse(f"""func.func @main(%n: index) {{
      %zero = arith.constant 0 : index
      {body}
      func.return
    }}""")


@pytest.mark.parametrize(("depths", "is_spared"), [((64, 2), False), ((2, 65), True)])
def test_too_deep_a_nest_of_loops_is_not_for_the_optimiser(depths, is_spared):
    lower_module(module := nests_of_loops(*depths))
    assert ("optimize_none" in module.ops.first.properties) == is_spared


def test_llvm_is_told_so():
    lower_module(module := nests_of_loops(65))
    assert "optnone" in str(translate(module, host_machine()))
    assert native.run(nests_of_loops(65), "main", [1], capture=True).output == b"."
