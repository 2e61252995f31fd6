"""The names in the lowered module, and the declarations that lowering adds to it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    i8,
)
from xdsl.ir import Attribute, Operation

RUNTIME_PREFIX = "xdsl_escape_"

REGISTER_ROOTS = RUNTIME_PREFIX + "register_roots"
"""Defined by a lowered module whose globals hold references. The host calls it first."""

TYPES = RUNTIME_PREFIX + "types"
"""The type table, which a lowered module has if it allocates."""

_UNSPELLABLE = re.compile(r'[\x00-\x1f"\\]')
"""What an assembler would misread in a name. LLVM itself cannot have a null there."""


class Symbols:
    def __init__(self, module: ModuleOp, shared: Mapping[str, str] | None = None):
        """`shared` gives symbols the names by which other units know them."""
        self.added: list[Operation] = []
        self._declared = {name: op for op in module.ops if (name := symbol_of(op)) is not None}
        self._serials = Counter[str]()
        self._texts: dict[bytes, str] = {}
        self.renamed = {
            name: self.fresh(f"user.{name}")
            for name, op in self._declared.items()
            if _is_reserved(name, op)
        }
        self.renamed |= shared or {}
        self._present = {name for name in self._declared if name not in self.renamed}

    def lowered(self, name: str) -> str:
        return self.renamed.get(name, name)

    def declaration(self, name: str) -> Operation | None:
        """Returns the op of the source that has this name."""
        return self._declared.get(name)

    def fresh(self, stem: str) -> str:
        """Returns a name that nothing else has."""
        stem = _UNSPELLABLE.sub("_", stem)
        while True:
            name = f"{stem}.{self._serials[stem]}"
            self._serials[stem] += 1
            if name not in self._declared:
                return name

    def runtime(self, name: str, inputs: Sequence[Attribute], output: Attribute | None) -> str:
        """Declares a function of the runtime, once."""
        symbol = RUNTIME_PREFIX + name
        if symbol not in self._present:
            self._present.add(symbol)
            self.added.append(
                llvm.FuncOp(
                    symbol,
                    llvm.LLVMFunctionType(inputs, output),
                    llvm.LinkageAttr("external"),
                    other_props=_allocator_properties() if name == "alloc" else {},
                )
            )
        return symbol

    def text(self, data: bytes) -> str:
        """Returns the name of a constant global that holds these bytes."""
        if data not in self._texts:
            value = (
                StringAttr(data.decode())
                if data.isascii()
                else DenseIntOrFPElementsAttr.from_list(TensorType(i8, [len(data)]), data)
            )
            self._texts[data] = self.fresh("text")
            self.add_constant(self._texts[data], llvm.LLVMArrayType(len(data), i8), value)
        return self._texts[data]

    def add_constant(self, name: str, type: Attribute, value: Attribute) -> None:
        self.added.append(llvm.GlobalOp(type, name, "private", constant=True, value=value))


def symbol_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _is_reserved(name: str, op: Operation) -> bool:
    """Returns whether the runtime or LLVM would misread the symbol, or take it for their own."""
    if isinstance(op, llvm.FuncOp) and (op.body.first_block is None or name == REGISTER_ROOTS):
        return False  # It is one of theirs: the module has been lowered before.
    if isinstance(op, llvm.GlobalOp) and name == TYPES:
        return False
    if name.isdigit():
        return True  # llvmlite numbers its metadata in the same scope.
    if isinstance(op, func.FuncOp) and op.is_declaration:
        return name.startswith(RUNTIME_PREFIX) or "\0" in name
    return (
        name == ""
        or name.startswith((RUNTIME_PREFIX, "llvm."))
        or _UNSPELLABLE.search(name) is not None
    )


def _allocator_properties() -> dict[str, Attribute | None]:
    """Returns what lets LLVM remove an allocation, as `mlir-translate` reads it."""
    settings = {
        "allockind": str(0b10001),  # "alloc,zeroed"
        "allocsize": str(0xFFFFFFFF),  # The first argument, and no second.
        "alloc-family": "xdsl_escape",
    }
    pairs = [ArrayAttr([StringAttr(key), StringAttr(value)]) for key, value in settings.items()]
    return {
        "passthrough": ArrayAttr([*pairs, StringAttr("nounwind"), StringAttr("willreturn")]),
        "res_attrs": ArrayAttr([DictionaryAttr({"llvm.noalias": UnitAttr()})]),
    }
