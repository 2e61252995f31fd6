"""Accepts what upstream MLIR prints, where xDSL's op has no place for it.

It is kept as an attribute of MLIR's name, and both engines read it there:

    scf.for unsigned %i = ... { }    =>    scf.for %i = ... { } {unsignedCmp}
"""

from xdsl.dialects import arith, func, llvm, memref, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, UnitAttr, UnregisteredOp, i32
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import SingleBlockImplicitTerminator

from xdsl_escape.support.attributes import ROUNDING, UNSIGNED, Rounding

_ATTRIBUTES_IN_XDSL: dict[type[Operation], str] = {
    func.FuncOp: "no_inline",
    func.CallOp: "no_inline",
    arith.TruncFOp: ROUNDING,
    arith.TruncIOp: "overflowFlags",
    llvm.LoadOp: "volatile_",
    memref.LoadOp: "alignment",
    memref.StoreOp: "alignment",
    scf.ForOp: UNSIGNED,
}
"""The attributes that MLIR makes properties. xDSL rejects a property that its op lacks."""

_KEYWORDS: dict[type[Operation], str] = {llvm.LoadOp: "volatile", scf.ForOp: "unsigned"}
"""The keywords that follow an op's name in the custom form, and stand for its attribute."""


def adopt_properties(module: ModuleOp) -> None:
    for op in module.walk():
        if (name := _ATTRIBUTES_IN_XDSL.get(type(op))) is not None and name in op.properties:
            op.attributes[name] = op.properties.pop(name)


def _add_implicit_terminators(op: Operation) -> None:
    """xDSL adds none after an unregistered op, which it takes for a terminator."""
    for trait in op.get_traits_of_type(SingleBlockImplicitTerminator):
        for block in (block for region in op.regions for block in region.blocks):
            if isinstance(block.last_op, UnregisteredOp):
                block.add_op(trait.op_type.create())


class UpstreamParser(Parser):
    """A parser that takes the keywords that MLIR prints in custom form."""

    _may_round = False
    _keyword: Attribute | None = None
    """The value of the attribute that a keyword of the current op has stood for."""

    def parse_operation(self) -> Operation:
        outer, self._keyword = self._keyword, None
        op = super().parse_operation()
        value, self._keyword = self._keyword, outer
        if value is not None:
            op.attributes[_ATTRIBUTES_IN_XDSL[type(op)]] = value
        if self.ctx.allow_unregistered:
            _add_implicit_terminators(op)
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        kind = super()._get_op_by_name(name)
        self._may_round = kind is arith.TruncFOp
        if kind in _KEYWORDS and self.parse_optional_keyword(_KEYWORDS[kind]):
            self._keyword = UnitAttr()
        return kind

    def parse_optional_unresolved_operand(self) -> UnresolvedOperand | None:
        operand = super().parse_optional_unresolved_operand()
        for mode in Rounding if self._may_round else ():
            if self.parse_optional_keyword(mode.name.lower()):
                self._keyword = IntegerAttr(mode.value, i32)
                break
        self._may_round = False
        return operand
