"""Globals of `obj`, `memref` and `llvm`, and the list of those that the collector must scan."""

from math import prod

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm._context import ModuleFacts
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.linkage import imported
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, holds_references, lower_type
from xdsl_escape.support.layout import buffer_bytes, natural_alignment, size_of
from xdsl_escape.support.xdsl_versions import static_offset

STRONG = "obj_strong"
"""The attribute of a global that is weak only because `-t llvm` misprints an `external` one."""


def lower_global(
    program: ModuleFacts, op: obj.GlobalOp | memref.GlobalOp | llvm.GlobalOp
) -> llvm.GlobalOp:
    lowered = _definition(op, program.symbols.lowered(op.sym_name.data))
    if _is_foreign(program, op.sym_name.data):
        return imported(lowered.sym_name.data, lowered.global_type)
    return lowered


def _is_foreign(program: ModuleFacts, name: str) -> bool:
    return program.linkage is not None and name in program.linkage.foreign


def _definition(op: obj.GlobalOp | memref.GlobalOp | llvm.GlobalOp, name: str) -> llvm.GlobalOp:
    if isinstance(op, obj.GlobalOp):
        return _lower_variable(op, name)
    if isinstance(op, memref.GlobalOp):
        return _lower_buffer(op, name)
    copy = op.clone()
    copy.sym_name = StringAttr(name)
    return copy


def _lower_variable(op: obj.GlobalOp, name: str) -> llvm.GlobalOp:
    # `-t llvm` cannot give a global a null pointer, so a reference is kept in an integer.
    type = i64 if op.type == obj.ref else lower_type(op.type)
    start = 0 if op.value is None else op.value.value.data
    value: Attribute | None = None
    if isa(type, IntegerType):
        value = IntegerAttr(int(start), type)
    elif isinstance(type, AnyFloat):
        value = FloatAttr(float(start), type)
    return llvm.GlobalOp(type, name, "internal", value=value)


def _lower_buffer(op: memref.GlobalOp, name: str) -> llvm.GlobalOp:
    shape = op.type.get_shape()
    is_plain = op.type.get_strides() == op.type.strides_for_shape(shape) and not static_offset(
        op.type
    )
    if not (is_plain and op.type.has_static_shape()):
        raise Unsupported(f"a global needs a static shape and the default layout, not {op.type}")
    element_type, count = lower_type(op.type.element_type), prod(shape)
    value: Attribute | None = None
    if isinstance(initial := op.initial_value, DenseIntOrFPElementsAttr) and count:
        if not isa(element_type, IntegerType | AnyFloat):
            raise Unsupported(f"a global of {op.type.element_type} cannot have an initial value")
        if lower_type(initial.get_element_type()) != element_type or len(initial) != count:
            raise Unsupported(f"a global of {op.type} cannot start as a {initial.type}")
        value = DenseIntOrFPElementsAttr(TensorType(element_type, [count]), initial.data)
    is_private = op.sym_visibility.data == "private"
    alignment = 1 if op.alignment is None else op.alignment.value.data
    lowered = llvm.GlobalOp(
        llvm.LLVMArrayType(count, element_type),
        name,
        "internal" if is_private else "weak_odr",
        constant=op.constant is not None,
        value=value,
        alignment=None if op.alignment is None else max(alignment, natural_alignment(element_type)),
    )
    if not is_private:
        lowered.attributes[STRONG] = UnitAttr()
    return lowered


def define_roots(program: ModuleFacts, module: ModuleOp) -> None:
    sizes: dict[str, int] = {}
    for op in module.ops:
        if isinstance(op, obj.GlobalOp) and holds_references(op.type):
            sizes[op.sym_name.data] = size_of(op.type)
        elif isinstance(op, memref.GlobalOp) and program.is_scanned(op.type.element_type):
            sizes[op.sym_name.data] = buffer_bytes(op.type.element_type, prod(op.type.get_shape()))
        elif isinstance(op, llvm.GlobalOp) and holds_references(op.global_type):
            sizes[op.sym_name.data] = size_of(op.global_type)
    own = (name for name in sizes if not _is_foreign(program, name))
    sizes = {program.symbols.lowered(name): sizes[name] for name in own}
    sizes |= program.static_data.roots
    if not sizes or isinstance(program.symbols.declaration(REGISTER_ROOTS), llvm.FuncOp):
        return

    b = LLVMBuilder(program.symbols, ())
    for name, size in sizes.items():
        b.runtime("add_root", b.address_of(name), size)
    b.emit(llvm.ReturnOp())
    program.symbols.added.append(
        llvm.FuncOp(
            REGISTER_ROOTS, llvm.LLVMFunctionType(()), llvm.LinkageAttr("external"), body=b.finish()
        )
    )
