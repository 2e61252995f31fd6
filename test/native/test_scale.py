"""Nothing in the lowering recurses on the depth of nesting."""

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import ModuleOp, i1, i64
from xdsl.ir import Block, Region

from xdsl_escape import native
from xdsl_escape.dialects import obj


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
