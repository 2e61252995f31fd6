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
from xdsl_escape.native.compile.entry import (
    ADDRESSES,
    CELLS,
    MAIN,
    Entry,
    define_addresses,
    unsigned_results,
)
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.native.jit.allocator import ALLOCATOR, install_allocator
from xdsl_escape.native.jit.libraries import open_collector, open_libraries
from xdsl_escape.native.jit.loader import Image, resolve
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.outcome import Counters, Outcome, Tally
from xdsl_escape.support.steps import step

_RUN = "xdsl_escape_run"
_ERROR_DESCRIPTOR = "xdsl_escape_error_descriptor"
_COUNTERS = "xdsl_escape_counters"
_TALLIES = "xdsl_escape_tallies"


class _Stage(IntEnum):
    COMPILING = 0
    RUNNING = 1
    FINISHED = 2


class _Shared(ctypes.Structure):
    """The start of the shared memory. The tallies follow, and then the entry's cells."""

    _fields_ = (("counters", ctypes.c_int64 * 6), ("stage", ctypes.c_int64))


class Inspection(NamedTuple):
    """A look at the program's memory once it has finished."""

    globals: Sequence[str]
    look: Callable[[Mapping[str, int]], str]
    """It is given the address of each of those, and runs in the program's process."""

    def of(self, image: Image) -> str:
        table = (ctypes.c_size_t * len(self.globals)).from_address(image.address_of(ADDRESSES))
        return self.look(dict(zip(self.globals, table, strict=True)))


def run(
    module: ModuleOp,
    entry: str,
    arguments: Sequence[int | float],
    *,
    gc: compiler.Collector = "none",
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
    run each time that it has been asked for memory so many times.
    """
    if sys.platform != "linux":
        raise UserError("native code runs only on Linux; use --engine interp")
    unsigned = unsigned_results(next(op for op in module.ops if symbol_of(op) == entry))
    with step("lower"):
        renamed = lower_module(module, tallied=tallied)
        translated = translate(module, compiler.host_machine())
        CConvention(compiler.host_machine(), module).adapt_calls(translated, gc=gc)
    call = Entry(translated, renamed.get(entry, entry), unsigned)
    call.define_main()
    exports = [_RUN, _ERROR_DESCRIPTOR, MAIN, ALLOCATOR]
    if inspection is not None:
        define_addresses(translated, [renamed.get(name, name) for name in inspection.globals])
        exports.append(ADDRESSES)
    with step("compile the runtime"):
        support = compiler.compile_support(gc, collect_every=collect_every)

    tally_table = ctypes.c_uint64 * 2 * len(tallied)
    cells_start = ctypes.sizeof(_Shared) + ctypes.sizeof(tally_table)
    memory = mmap.mmap(-1, cells_start + call.size)
    memory[cells_start:] = call.encode(arguments)
    shared = _Shared.from_buffer(memory)
    table = tally_table.from_buffer(memory, ctypes.sizeof(_Shared))

    def compile_and_call(report: BinaryIO) -> None:
        if capture:
            os.dup2(output.fileno(), 1)
        search_path = open_libraries(libraries, gc)
        if gc == "boehm" and not libraries:
            # Scanning every loaded library is slow, and only the user's can hold a reference.
            open_collector().GC_set_no_dls(True)
        with redirected(2, llvm_log):
            linked = compiler.optimized_program(
                str(translated), gc=gc, count=count, optimize=optimize
            )
            program = compiler.emit(linked, optimize=optimize)
            imports = resolve(
                program, search_path, gc, {symbol_of(op): op for op in module.ops}.get
            )
            imports[_COUNTERS] = ctypes.addressof(shared)
            imports[_TALLIES] = ctypes.addressof(table)
            imports[CELLS] = ctypes.addressof(shared) + cells_start
            image = Image([support, program], imports, exports)
        install_allocator(image, search_path)
        ctypes.c_int.from_address(image.address_of(_ERROR_DESCRIPTOR)).value = report.fileno()
        # The parent clears the terminal of its status line before the program may print.
        child_end.sendall(b".")
        child_end.recv(1)
        shared.stage = _Stage.RUNNING
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(image.address_of(_RUN))(image.address_of(MAIN))
        shared.stage = _Stage.FINISHED
        if inspection is not None:
            inspected.write(inspection.of(image).encode(errors="replace"))
        os._exit(0)  # Before `image` unloads code that another thread may still be running.

    parent_end, child_end = socket.socketpair()
    with shared_file() as output, shared_file() as llvm_log, shared_file() as inspected:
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
                        counters = Counters(*shared.counters[:5])
                        error.outcome = Outcome((), contents(output), counters, error=str(error))
                    raise
        if shared.stage == _Stage.COMPILING:
            reason = contents(llvm_log).decode(errors="replace") or describe_status(status)
            raise ReportedError(error_line(f"LLVM cannot compile the module: {reason}"))
        if status == -signal.SIGPIPE:
            raise BrokenPipeError
        if status != 0:
            raise UserError(f"the program {describe_status(status)}")
        results = call.decode(memory[cells_start:]) if shared.stage == _Stage.FINISHED else ()
        tallies = {op: Tally(*row) for op, row in zip(tallied, table, strict=True)}
        counters = Counters(*shared.counters[:5])
        return Outcome(results, contents(output), counters, tallies, contents(inspected).decode())
