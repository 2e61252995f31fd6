"""Accepting what upstream MLIR prints in generic form."""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

_ATTRIBUTES_IN_XDSL: dict[type[Operation], str] = {
    func.FuncOp: "no_inline",
    func.CallOp: "no_inline",
    arith.TruncIOp: "overflowFlags",
}
"""MLIR makes these properties, and xDSL rejects a property that its op does not define."""


def adopt_properties(module: ModuleOp) -> None:
    for op in module.walk():
        if (name := _ATTRIBUTES_IN_XDSL.get(type(op))) is not None and name in op.properties:
            op.attributes[name] = op.properties.pop(name)
