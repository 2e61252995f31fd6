# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""One run of a module.

LLVM and the program both run in a child process, which shares one block of memory with this one.
So a crash in either is an ordinary error, and nothing of a run outlives it.
"""

import ctypes
import mmap
import os
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import BinaryIO, NamedTuple

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_escape.native.child import (
    ReportedError,
    child_process,
    contents,
    describe_status,
    redirected,
    shared_file,
)
from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.runtime import COUNTERS, Launcher, define_constant, define_settings
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.native.jit._host import shared_runtime
from xdsl_escape.native.jit._libraries import open_libraries
from xdsl_escape.native.jit._loaded_program import LoadedProgram, NativeCounters
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.heap_options import Collector, HeapOptions
from xdsl_escape.support.outcome import Outcome, Tally
from xdsl_escape.support.steps import step
from xdsl_escape.support.xdsl_versions import require_native_code

_ENTRY = "xdsl_escape_entry"
_ADDRESSES = "xdsl_escape_addresses"
_ERROR_DESCRIPTOR = "xdsl_escape_error_descriptor"
_BACKTRACE_DESCRIPTOR = "xdsl_escape_backtrace_descriptor"
_TALLIES = "xdsl_escape_tallies"


class _Stage(IntEnum):
    COMPILING = 0
    RUNNING = 1
    FINISHED = 2


class _Shared(ctypes.Structure):
    """The start of the shared memory. The tallies follow, and then the entry's cells."""

    _fields_ = (("counters", NativeCounters), ("stage", ctypes.c_int64))


class Inspection(NamedTuple):
    """A look at the program's memory once it has finished."""

    globals: Sequence[str]
    look: Callable[[Mapping[str, int]], str]
    """It is given the address of each of those, and runs in the program's process."""

    def define_addresses(self, module: ir.Module, renamed: Mapping[str, str]) -> None:
        """Exports a table of the globals, which also makes LLVM keep all that is stored in them."""
        addresses = [module.get_global(renamed.get(name, name)) for name in self.globals]
        define_constant(module, _ADDRESSES, ir.Constant.literal_struct(addresses))

    def of(self, program: LoadedProgram) -> str:
        table = (ctypes.c_size_t * len(self.globals)).from_address(program.addresses[_ADDRESSES])
        return self.look(dict(zip(self.globals, table, strict=True)))


def run(
    module: ModuleOp,
    entry: str,
    arguments: Sequence[int | float],
    *,
    gc: Collector = "builtin",
    heap_limit: int | None = None,
    libraries: Sequence[str] = (),
    count: bool = False,
    capture: bool = False,
    tallied: Sequence[Operation] = (),
    inspection: Inspection | None = None,
    optimize: bool = True,
    collect_every: int = 0,
) -> Outcome:
    """Calls `entry`, which takes and gives only numbers. It consumes the module.

    A program that calls C's `exit(0)` has no results. Every failure is a `UserError`.

    For tests, `optimize=False` turns LLVM's optimiser off, and `collect_every` makes the collector
    run each time that it has been asked for memory so many times. The built-in one then verifies
    its heap too, and `Counters.peak_live_bytes` has the most that it found alive.
    """
    if sys.platform != "linux":
        raise UserError("native code runs only on Linux; use --engine interp")
    heap = HeapOptions(gc, heap_limit, collect_every)
    entry_op = next(op for op in module.ops if symbol_of(op) == entry)
    assert isinstance(entry_op, func.FuncOp | llvm.FuncOp)
    marshaller = Marshaller(entry_op)
    with step("lower"):
        require_native_code()
        renamed = lower_module(module, tallied=tallied)
        translated = translate(module, compiler.host_machine())
        CConvention(compiler.host_machine(), module).adapt_calls(translated, gc=gc)
    marshaller.define_entry(translated.get_global(renamed.get(entry, entry)), _ENTRY)
    define_settings(
        translated, Launcher.RUN_COMMAND, heap, count=count, scans_libraries=bool(libraries)
    )
    exports = [_ENTRY]
    if inspection is not None:
        inspection.define_addresses(translated, renamed)
        exports.append(_ADDRESSES)

    tally_table = ctypes.c_uint64 * 2 * len(tallied)
    cells_start = ctypes.sizeof(_Shared) + ctypes.sizeof(tally_table)
    memory = mmap.mmap(-1, cells_start + marshaller.block_bytes)
    memory[cells_start:] = marshaller.encode(marshaller.inputs, arguments)
    shared = _Shared.from_buffer(memory)
    table = tally_table.from_buffer(memory, ctypes.sizeof(_Shared))

    def compile_and_call(report: BinaryIO) -> None:
        if capture:
            os.dup2(output.fileno(), 1)
        search_path = open_libraries(libraries, ctypes.RTLD_GLOBAL)
        with redirected(2, llvm_log):
            linked = compiler.optimized_program(
                str(translated), gc=gc, count=count, optimize=optimize
            )
            code = compiler.emit(linked, optimize=optimize)
            own = {COUNTERS: ctypes.addressof(shared), _TALLIES: ctypes.addressof(table)}
            declarations = {symbol_of(op): op for op in module.ops}
            program = LoadedProgram(code, gc, search_path, own, exports, declarations.get)
        for name, file in ((_ERROR_DESCRIPTOR, report), (_BACKTRACE_DESCRIPTOR, backtrace)):
            ctypes.c_int.from_address(shared_runtime(gc)[name]).value = file.fileno()
        # The parent clears the terminal of its status line before the program may print.
        child_end.sendall(b".")
        child_end.recv(1)
        shared.stage = _Stage.RUNNING
        program.run(_ENTRY, ctypes.addressof(shared) + cells_start)
        shared.stage = _Stage.FINISHED
        if inspection is not None:
            inspected.write(inspection.of(program).encode(errors="replace"))
        os._exit(0)  # Before `program` unloads code that another thread may still be running.

    parent_end, child_end = socket.socketpair()
    with (
        shared_file() as output,
        shared_file() as llvm_log,
        shared_file() as inspected,
        shared_file() as backtrace,
    ):
        with parent_end, child_end, child_process(compile_and_call) as wait:
            child_end.close()
            with step("compile"):
                parent_end.recv(1)
            with step("run", prints=not capture):
                parent_end.shutdown(socket.SHUT_WR)
                try:
                    status = wait()
                except ReportedError as error:
                    if shared.stage == _Stage.RUNNING:
                        counters = shared.counters.read()
                        error.outcome = Outcome((), contents(output), counters, error=str(error))
                        error.backtrace = contents(backtrace).decode(errors="replace").splitlines()
                    raise
        if shared.stage == _Stage.COMPILING:
            reason = contents(llvm_log).decode(errors="replace") or describe_status(status)
            raise ReportedError(error_line(f"LLVM cannot compile the module: {reason}"))
        if status == -signal.SIGPIPE:
            raise BrokenPipeError
        if status != 0:
            raise UserError(f"the program {describe_status(status)}")
        outputs = marshaller.outputs if shared.stage == _Stage.FINISHED else ()
        results = marshaller.decode(outputs, memory[cells_start:])
        tallies = {op: Tally(*row) for op, row in zip(tallied, table, strict=True)}
        counters = shared.counters.read()
        return Outcome(results, contents(output), counters, tallies, contents(inspected).decode())
