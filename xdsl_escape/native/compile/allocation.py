"""Which allocator each call of the lowering gets."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr

from xdsl_escape.native.compile.compiler import ALLOC_OBJECT
from xdsl_escape.passes.convert_obj_to_llvm.placement import INSTANCE
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX, symbol_of

_ALLOC = RUNTIME_PREFIX + "alloc"


def single_out_instances(module: ModuleOp) -> None:
    """They get an allocator of their own, which is inlined and adds no padding."""
    declaration = next((op for op in module.ops if symbol_of(op) == _ALLOC), None)
    if not isinstance(declaration, llvm.FuncOp):
        return
    module.body.block.add_op(twin := declaration.clone())
    twin.sym_name = StringAttr(ALLOC_OBJECT)
    general = SymbolRefAttr(_ALLOC)
    for op in module.walk():
        if isinstance(op, llvm.CallOp) and op.callee == general and INSTANCE in op.attributes:
            op.callee = SymbolRefAttr(ALLOC_OBJECT)
