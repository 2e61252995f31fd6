"""What a `func.func` becomes without its body, and what its attributes say about calls from C.

The `llvm` dialect has no unsigned types, and leaves it open how C passes a struct. That depends
on the target, so a function that C may see keeps its type in an attribute for the back end:

    func.func private @widen(ui8) -> i64
      =>  llvm.func @widen(i8) -> i64 attributes {obj_c_type = (ui8) -> i64}
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm.types import (
    Unsupported,
    lower_results,
    lower_type,
    parameter_parts,
)
from xdsl_escape.support.attributes import is_unsigned_type, placing_attributes

C_TYPE = "obj_c_type"
"""A function without it passes each value as LLVM does, and a narrow integer as a signed one."""

_ONLY_FOR_LLVM_FUNCTIONS = (
    "llvm.bareptr",
    "CConv",
    "passthrough",
    "personality",
    "garbageCollector",
    "section",
    "target_cpu",
    "target_features",
    "visibility_",
)
"""MLIR's own lowering acts on these, or hands them on to the `llvm.func`."""

_LINKAGES = ("external", "internal", "private", "linkonce_odr", "weak_odr")
"""With any other, the body might not be the one that runs, and the passes have relied on it."""

_Attributes = Mapping[str, Attribute]


def refuse_llvm_attributes(op: func.FuncOp) -> None:
    """Raises for those that would give the function another convention or another body."""
    refused = [name for name in _ONLY_FOR_LLVM_FUNCTIONS if name in op.attributes]
    refused += placing_attributes(op)
    if is_variadic(op) and not op.is_declaration:
        refused.append("func.varargs with a body")
    if (linkage := op.attributes.get("llvm.linkage")) is not None and not (
        isinstance(linkage, llvm.LinkageAttr) and linkage.linkage.data in _LINKAGES
    ):
        refused.append(f"llvm.linkage = {linkage}")
    if refused:
        raise Unsupported(f"{refused[0]} is not supported here; write an llvm.func")


def is_variadic(op: func.FuncOp) -> bool:
    flag = op.attributes.get("func.varargs")
    return flag is not None and not (isa(flag, IntegerAttr) and flag.value.data == 0)


def linkage_of(op: func.FuncOp) -> str:
    if op.is_declaration:
        return "external"
    if op.sym_visibility == StringAttr("private"):
        return "internal"
    stated = op.attributes.get("llvm.linkage")
    return stated.linkage.data if isinstance(stated, llvm.LinkageAttr) else "external"


def c_arguments(op: func.FuncOp) -> list[list[Attribute]]:
    """Returns the parameters that stand for each argument, with the sign of each integer."""
    types = op.function_type.inputs.data
    return [
        [_with_sign(part, type, attributes) for _, part in parameter_parts(type)]
        for type, attributes in zip(types, _each(op.arg_attrs, len(types)), strict=True)
    ]


def c_result(op: func.FuncOp) -> Attribute | None:
    types = op.function_type.outputs.data
    if len(types) != 1:
        return lower_results(types)
    return _with_sign(lower_type(types[0]), types[0], _each(op.res_attrs, 1)[0])


def declare_function(
    name: str,
    parameters: Sequence[Attribute],
    result: Attribute | None,
    linkage: str,
    *,
    meets_c: bool,
    has_body: bool,
    variadic: bool = False,
) -> llvm.FuncOp:
    """Returns a function without a body. The given types are lowered, but for their signs."""
    signature = llvm.LLVMFunctionType(
        [*map(lower_type, parameters)], None if result is None else lower_type(result), variadic
    )
    function = llvm.FuncOp(name, signature, llvm.LinkageAttr(linkage))
    if not meets_c:
        return function
    results = [] if result is None else [result]
    if variadic or not all(map(_is_plain, (*parameters, *results))):
        function.attributes[C_TYPE] = FunctionType.from_lists(parameters, results)
    # These are for `mlir-translate`. Only the side that gives a value extends it.
    extensions = [_extension(type) for type in (results if has_body else parameters)]
    if any(extension.data for extension in extensions):
        function.properties["res_attrs" if has_body else "arg_attrs"] = ArrayAttr(extensions)
    return function


def _each(attributes: ArrayAttr[DictionaryAttr] | None, count: int) -> Sequence[_Attributes]:
    if attributes is None:
        return [dict[str, Attribute]()] * count
    if len(attributes) != count:
        raise Unsupported("arg_attrs and res_attrs need one entry for each argument or result")
    return [each.data for each in attributes]


def _with_sign(lowered: Attribute, source: Attribute, attributes: _Attributes) -> Attribute:
    if not isa(source, IntegerType):
        return lowered
    if "llvm.zeroext" in attributes:
        return IntegerType(source.bitwidth, Signedness.UNSIGNED)
    if "llvm.signext" in attributes:
        return IntegerType(source.bitwidth, Signedness.SIGNED)
    return source


def _is_plain(type: Attribute) -> bool:
    """Returns whether every target passes the type as LLVM does."""
    if isa(type, IntegerType):
        return type.signedness.data is Signedness.SIGNLESS and type.bitwidth <= 64
    return isinstance(type, AnyFloat | llvm.LLVMPointerType)


def _extension(type: Attribute) -> DictionaryAttr:
    """Returns how an integer of under 32 bits is extended, on which all targets agree."""
    if not isa(type, IntegerType) or type.bitwidth >= 32:
        return DictionaryAttr({})
    name = "llvm.zeroext" if is_unsigned_type(type) else "llvm.signext"
    return DictionaryAttr({name: UnitAttr()})
