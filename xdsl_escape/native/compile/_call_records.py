# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Makes each call keep a record of where it is in the source, for the backtrace of an error.

                              call @xdsl_escape_push_record(ptr %record, ptr @site)
    %x = call @f()     =>     %x = call @f()
                              call @xdsl_escape_pop_record(ptr %record)

A thread's list holds exactly its active calls, and an error is a call too. The records are made
before LLVM optimises, so they stay right whatever it inlines or merges, as return addresses would
not. A site is a constant list of the frames that our own inliner has put together.
"""

from llvmlite import ir

from xdsl_escape.native.compile.instructions import Translation
from xdsl_escape.native.compile.runtime import call_runtime, define_private, define_text
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.source_frames import SourceFrame, SourceFrames

_POINTER = ir.PointerType()
_RECORD = ir.LiteralStructType([_POINTER, _POINTER])

_NEEDING_RECORDS = frozenset(
    RUNTIME_PREFIX + name
    for name in (
        *("fail", "note_throw"),
        *("alloc", "alloc_buffer", "zone_open", "zone_alloc", "frame_zone_alloc"),
    )
)
"""The functions of the runtime that read the list, or may run out of memory."""


class CallRecords:
    def __init__(self, module: ir.Module):
        self._module = module
        self._frames = SourceFrames()
        self._sites: dict[SourceFrame, ir.GlobalVariable] = {}
        self._lines: dict[str, ir.GlobalVariable] = {}

    def keep(self, function: ir.Function, made: Translation) -> None:
        sites = {
            instruction: self._site(frame)
            for op, instructions in made.items()
            for instruction in filter(_needs_record, instructions)
            if (frame := self._frames.of(op)) is not None
        }
        if not sites:
            return
        b = ir.IRBuilder()
        b.position_at_start(function.entry_basic_block)
        record = b.alloca(_RECORD)
        for block in function.blocks:
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                if (site := sites.get(instruction)) is None:
                    block.instructions.append(instruction)
                    continue
                instruction.tail = ""  # That would promise that the callee leaves our frame alone.
                b.debug_metadata = instruction.metadata.get("dbg")
                b.position_at_end(block)
                call_runtime(b, "push_record", record, site)
                block.instructions.append(instruction)
                b.position_at_end(block)
                call_runtime(b, "pop_record", record)

    def _site(self, innermost: SourceFrame) -> ir.GlobalVariable:
        """Returns the `SourceFrame` of runtime.h."""
        for frame in innermost.missing_from(self._sites):
            if (line := frame.line()) not in self._lines:
                self._lines[line] = define_text(self._module, line)
            caller = _POINTER(None) if frame.inlined_at is None else self._sites[frame.inlined_at]
            fields = ir.Constant.literal_struct([self._lines[line], caller])
            self._sites[frame] = define_private(self._module, fields)
        return self._sites[innermost]


def _needs_record(instruction: ir.Instruction) -> bool:
    if not isinstance(instruction, ir.CallInstr) or not isinstance(instruction.callee, ir.Function):
        return False
    if instruction.tail == "musttail":  # Its caller's frame has gone by the time that it runs.
        return False
    name = instruction.callee.name
    return name in _NEEDING_RECORDS or not name.startswith((RUNTIME_PREFIX, "llvm."))
