# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""C's `main` for a built program. It hands command.c a description of the entry."""

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import AnyFloat, SymbolRefAttr
from xdsl.ir import Attribute

from xdsl_escape.native.compile.marshalling import Marshaller, bits_of
from xdsl_escape.native.compile.runtime import call_runtime, define_private, define_text
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.attributes import is_unsigned_type
from xdsl_escape.support.errors import UserError, error_line

EntryOp = func.FuncOp | llvm.FuncOp

C_MAIN = RUNTIME_PREFIX + "c_main"
"""It becomes `main` once the module's own `@main` is out of the way."""

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class BuiltCommand:
    """The command line of an entry. Make it before the entry is lowered."""

    def __init__(self, entry: EntryOp, *, exit_status: bool = False):
        """With `exit_status`, the entry's result is the program's status and is not printed."""
        self.name = entry.sym_name.data
        self._marshaller = Marshaller(entry)
        self._exit_status = exit_status
        outputs = self._marshaller.outputs
        if exit_status and (len(outputs) != 1 or isinstance(outputs[0], AnyFloat)):
            given = ", ".join(map(str, outputs))
            cause = f"an exit status is one integer, and {SymbolRefAttr(self.name)} gives ({given})"
            raise UserError(cause, entry)
        types = tuple(map(str, self._marshaller.inputs))
        needs = "1 argument" if len(types) == 1 else f"{len(types)} arguments"
        cause = f"{SymbolRefAttr(entry.sym_name)} takes ({', '.join(types)}), so it needs {needs}"
        self._miscount = error_line(cause, entry).replace("%", "%%") + ", not %lld"

    def define_main(self, function: ir.Function) -> None:
        """Defines `C_MAIN` to call `function`, which is what the entry has become."""
        module, marshaller = function.module, self._marshaller
        entry = marshaller.define_entry(function, RUNTIME_PREFIX + "entry")
        entry.linkage = "internal"
        printed, status = marshaller.outputs, None
        if self._exit_status:
            printed, (entry, status) = (), _keeping_status(entry)
        sizes = marshaller.cell_bytes, len(marshaller.inputs), len(printed)
        types = (_number_type(module, t) for t in (*marshaller.inputs, *printed))
        fields = [entry, define_text(module, self._miscount), *map(_WORD, sizes), *types]

        main = ir.Function(module, ir.FunctionType(_INT, (_INT, ir.PointerType())), C_MAIN)
        b, (count, texts) = ir.IRBuilder(main.append_basic_block()), main.args
        command = define_private(module, ir.Constant.literal_struct(fields))
        call_runtime(b, "command", command, b.sext(count, _WORD), texts)
        b.ret(_INT(0) if status is None else b.zext(b.load(status, typ=_BYTE), _INT))


def _keeping_status(entry: ir.Function) -> tuple[ir.Function, ir.GlobalVariable]:
    """Returns an entry that also copies its result's lowest byte, and the global that gets it."""
    status = ir.GlobalVariable(entry.module, _BYTE, RUNTIME_PREFIX + "status")
    keeping = ir.Function(entry.module, entry.ftype, RUNTIME_PREFIX + "entry_with_status")
    status.initializer, status.linkage, keeping.linkage = _BYTE(0), "internal", "internal"
    b, (cells,) = ir.IRBuilder(keeping.append_basic_block()), keeping.args
    b.call(entry, [cells])
    b.store(b.load(cells, typ=_BYTE), status)
    b.ret_void()
    return keeping, status


def _number_type(module: ir.Module, type: Attribute) -> ir.Constant:
    bits = 0 if isinstance(type, AnyFloat) else bits_of(type)
    fields = [define_text(module, str(type)), _WORD(bits), _WORD(int(is_unsigned_type(type)))]
    return ir.Constant.literal_struct(fields)
