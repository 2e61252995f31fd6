# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Translates the one kind of initializer region that the lowering writes, which xDSL would drop.

It is an array of words, some of which are replaced by addresses within globals:

    %words = llvm.mlir.constant(dense<[1, 0]> : tensor<2xi64>) : !llvm.array<2 x i64>
    %linked = llvm.insertvalue %address, %words[1] : !llvm.array<2 x i64>
    llvm.return %linked : !llvm.array<2 x i64>
"""

from llvmlite import ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, i64
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.support.errors import UserError

_WORD = ir.IntType(64)


def initializer_of(op: llvm.GlobalOp, module: ir.Module) -> ir.Constant:
    refusal = UserError(f"cannot run {op.name}: such an initializer region is not supported", op)

    def word(value: SSAValue) -> ir.Constant:
        match source := value.owner:
            case llvm.ConstantOp(value=number) if isa(number, IntegerAttr):
                return _WORD(number.value.data)
            case llvm.AddOp():
                terms = ", ".join(f"i64 {word(term).get_reference()}" for term in source.operands)
                return ir.FormattedConstant(_WORD, f"add ({terms})")
            case llvm.PtrToIntOp() if isinstance(taken := source.input.owner, llvm.AddressOfOp):
                target = module.globals.get(taken.global_name.string_value())
                if isinstance(target, ir.GlobalVariable):
                    return ir.FormattedConstant(
                        _WORD, f"ptrtoint (ptr {target.get_reference()} to i64)"
                    )
                raise refusal
            case _:
                raise refusal

    end, type = op.body.blocks[0].last_op, op.global_type
    if not (isinstance(end, llvm.ReturnOp) and isinstance(type, llvm.LLVMArrayType)):
        raise refusal
    if type.type != i64 or end.arg is None:
        raise refusal
    source, inserted = end.arg.owner, dict[int, ir.Constant]()
    while isinstance(source, llvm.InsertValueOp):
        inserted.setdefault(int(source.position.get_values()[0]), word(source.value))
        source = source.container.owner
    if not (isinstance(source, llvm.ConstantOp) and isa(source.value, DenseIntOrFPElementsAttr)):
        raise refusal
    words = [inserted.get(i) or _WORD(given) for i, given in enumerate(source.value.get_values())]
    return ir.ArrayType(_WORD, len(words))(words)
