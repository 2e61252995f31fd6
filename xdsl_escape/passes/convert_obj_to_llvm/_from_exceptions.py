"""The report of an uncaught exception. Throws and catches have become results and exits by now."""

from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import UnitAttr, i32
from xdsl.ir import Block

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, ModuleFacts, Rules
from xdsl_escape.passes.convert_obj_to_llvm._from_obj import type_id_of
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.support.errors import error_line
from xdsl_escape.support.source_frames import debug_options

rules = Rules()


@rules.lowers(obj.UncaughtOp)
def lower_uncaught(b: Lowering, op: obj.UncaughtOp) -> None:
    """Stops the program even without checks, as an assertion does."""
    reporter = b.program.helper("uncaught", partial(_define_reporter, b.program))
    place = b.text(_as_c_string(error_line("", op)))
    if debug_options(op).backtraces:
        b.runtime("blame_throw")
    b.call(reporter, [type_id_of(b, b[op.exception]), place], None)


@rules.lowers(obj.NoteThrowOp)
def lower_note_throw(b: Lowering, op: obj.NoteThrowOp) -> None:
    b.runtime("note_throw")


def _define_reporter(program: ModuleFacts, name: str) -> None:
    """Defines a function of a type id and a position, so that no message is made for each pair."""
    b = LLVMBuilder(program.symbols, [i32, ptr])
    id, place = b.entry.args[0], b.value(llvm.PtrToIntOp(b.entry.args[1]))

    def fail(class_op: obj.ClassOp | None) -> None:
        cause = failures.uncaught(None if class_op is None else class_op.symbol)
        b.fail(b.text(_as_c_string("%s" + cause.replace("%", "%%"))), place)

    for class_op, ids in program.type_ids.classes.items():
        b.branch(b.compare("eq", id, ids.start), found := Block(), remaining := Block())
        b.enter(found)
        fail(class_op)
        b.enter(remaining)
    fail(None)
    reporter = llvm.FuncOp(name, llvm.LLVMFunctionType([i32, ptr]), body=b.finish())
    reporter.no_inline = UnitAttr()
    program.symbols.added.append(reporter)


def _as_c_string(text: str) -> bytes:
    return text.replace("\0", r"\x00").encode(errors="backslashreplace") + b"\0"
