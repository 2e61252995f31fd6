# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Tells LLVM what the lowering has noted in attributes, since xDSL's translation cannot."""

from llvmlite import ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr

from xdsl_escape.native.compile.instructions import accesses_of
from xdsl_escape.passes.convert_obj_to_llvm.builder import CELL
from xdsl_escape.passes.convert_obj_to_llvm.cells import LARGEST_ARRAY_BYTES, LENGTH

_WORD = ir.IntType(64)


def describe_accesses(module: ModuleOp, translated: ir.Module) -> None:
    """Gives each kind of cell a type for alias analysis, and each length its range."""
    tags: dict[str, ir.MDValue] = {}
    for function in (op for op in module.ops if isinstance(op, llvm.FuncOp)):
        for op, access in accesses_of(function, translated.get_global(function.sym_name.data)):
            if not isinstance(cell := op.attributes.get(CELL), StringAttr):
                continue
            if cell.data not in tags:
                tags[cell.data] = _tag(translated, f"cell {len(tags)}")
            access.set_metadata("tbaa", tags[cell.data])
            if cell.data == LENGTH and access.type == _WORD:
                bounds = [_WORD(0), _WORD(LARGEST_ARRAY_BYTES + 1)]
                access.set_metadata("range", translated.add_metadata(bounds))


def _tag(module: ir.Module, name: str) -> ir.MDValue:
    """It has the same root as that of zones in inline.ll."""
    type = module.add_metadata([name, module.add_metadata(["xdsl_escape"]), _WORD(0)])
    return module.add_metadata([type, type, _WORD(0)])
