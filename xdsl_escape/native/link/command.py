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
from xdsl_escape.support.errors import error_line

EntryOp = func.FuncOp | llvm.FuncOp

C_MAIN = RUNTIME_PREFIX + "c_main"
"""It becomes `main` once the module's own `@main` is out of the way."""

_INT, _WORD = ir.IntType(32), ir.IntType(64)


class BuiltCommand:
    """The command line of an entry. Make it before the entry is lowered."""

    def __init__(self, entry: EntryOp):
        self.name = entry.sym_name.data
        self._marshaller = Marshaller(entry)
        types = tuple(map(str, self._marshaller.inputs))
        needs = "1 argument" if len(types) == 1 else f"{len(types)} arguments"
        cause = f"{SymbolRefAttr(entry.sym_name)} takes ({', '.join(types)}), so it needs {needs}"
        self._miscount = error_line(cause, entry).replace("%", "%%") + ", not %lld"

    def define_main(self, function: ir.Function) -> None:
        """Defines `C_MAIN` to call `function`, which is what the entry has become."""
        module, marshaller = function.module, self._marshaller
        entry = marshaller.define_entry(function, RUNTIME_PREFIX + "entry")
        entry.linkage = "internal"
        sizes = marshaller.cell_bytes, len(marshaller.inputs), len(marshaller.outputs)
        types = (_number_type(module, t) for t in (*marshaller.inputs, *marshaller.outputs))
        fields = [entry, define_text(module, self._miscount), *map(_WORD, sizes), *types]

        main = ir.Function(module, ir.FunctionType(_INT, (_INT, ir.PointerType())), C_MAIN)
        b, (count, texts) = ir.IRBuilder(main.append_basic_block()), main.args
        command = define_private(module, ir.Constant.literal_struct(fields))
        call_runtime(b, "command", command, b.sext(count, _WORD), texts)
        b.ret(_INT(0))


def _number_type(module: ir.Module, type: Attribute) -> ir.Constant:
    bits = 0 if isinstance(type, AnyFloat) else bits_of(type)
    fields = [define_text(module, str(type)), _WORD(bits), _WORD(int(is_unsigned_type(type)))]
    return ir.Constant.literal_struct(fields)
