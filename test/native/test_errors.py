"""Whatever goes wrong natively is one line of error, and this process lives on."""

import ctypes
import re

import pytest

from native.programs import each_collector, failure, parse, read, run
from xdsl_escape import native
from xdsl_escape.support.errors import UserError

ERRORS = read("errors.mlir")
EXPECTED = [
    (entry, int(argument), number, cause)
    for number, line in enumerate(ERRORS.splitlines(), 1)
    for entry, argument, cause in re.findall(r"// (\w+)\((-?\d+)\): (.*?)(?= //|$)", line)
]

RECURSION = read("recursion.mlir")


def calling(declaration, call):
    return f"""func.func private {declaration}
    func.func @main(%n: i32) {{
      printf.print_format "before"
      func.call {call}
      func.return
    }}"""


@pytest.mark.parametrize(("entry", "argument", "line", "cause"), EXPECTED)
def test_a_program_error_names_its_op(entry, argument, line, cause):
    assert failure(ERRORS, entry, [argument]).startswith(f"test.mlir:{line}:3: error: {cause}")


def test_erroneous_code_that_never_runs_is_harmless():
    assert run(ERRORS, "harmless", [1]).results == (1,)


@each_collector
def test_deep_recursion_works(gc):
    assert run(RECURSION, arguments=[3_000_000], gc=gc).results == (3_000_000,)


def test_stack_overflow():
    assert failure(RECURSION, arguments=[-1]) == "error: stack overflow: the stack holds 1024 MiB"


def test_a_huge_frame_cannot_step_over_the_guard():
    text = """func.func private @time(index)
    func.func @main(%n: index) {
      %buffer = memref.alloca(%n) : memref<?xi8>
      %address = "memref.extract_aligned_pointer_as_index"(%buffer) : (memref<?xi8>) -> index
      func.call @time(%address) : (index) -> ()
      func.return
    }"""
    assert "stack overflow" in failure(text, arguments=[3 * 2**29])


def test_a_heap_without_a_collector_has_a_cap():
    text = """obj.global @kept : !obj.ref
    func.func @main(%n: index) {
      %array = obj.alloc_array %n : i8
      obj.store_global %array, @kept : !obj.ref
      func.return
    }"""
    message = failure(text, arguments=[2**33], gc="none")
    cap = int(re.search(r"--gc none never collects, and stops at (\d+) MiB", message)[1]) << 20
    assert run(text, arguments=[cap - 64], gc="none", count=True).counters.heap_bytes == cap - 48
    assert failure(text, arguments=[cap], gc="none") == message


@each_collector
def test_a_buffer_whose_size_overflows(gc):
    text = """func.func @main(%n: index) -> index {
      %buffer = memref.alloc(%n, %n) : memref<?x?x!obj.ref>
      %address = "memref.extract_aligned_pointer_as_index"(%buffer)
        : (memref<?x?x!obj.ref>) -> index
      func.return %address : index
    }"""
    assert failure(text, arguments=[2**32], gc=gc).startswith("error: out of memory")


def test_a_crash_is_reported_after_what_was_printed(capfd):
    with pytest.raises(UserError, match=r"^error: the program crashed: Aborted$"):
        native.run(parse(calling("@abort()", "@abort() : () -> ()")), "main", [0])
    assert capfd.readouterr() == ("before", "")


def test_exit():
    text = calling("@exit(i32)", "@exit(%n) : (i32) -> ()")
    assert run(text, arguments=[0]).output == b"before"
    assert failure(text, arguments=[3]) == "error: the program exited with status 3"


def test_an_unresolved_symbol(capfd):
    message = failure(calling("@nowhere()", "@nowhere() : () -> ()"), arguments=[0])
    assert message.startswith("test.mlir:1:1: error: unresolved symbol @nowhere")
    assert capfd.readouterr() == ("", "")


def test_an_unused_declaration_needs_no_definition():
    assert run("func.func private @nowhere() func.func @main() { func.return }").results == ()


def test_a_missing_library():
    message = failure("func.func @main() { func.return }", libraries=["no such.so"])
    assert message.startswith("error: cannot load the library no such.so: ")


def test_a_missing_collector(monkeypatch):
    def load_nothing(name, mode):
        raise OSError(f"{name}: cannot open shared object file")

    monkeypatch.setattr(ctypes, "CDLL", load_nothing)
    assert "--gc boehm needs libgc" in failure("func.func @main() { func.return }", gc="boehm")


def test_what_llvm_cannot_compile(capfd):
    text = """func.func @main() {
      "llvm.inline_asm"() <{asm_string = "nonsense", constraints = "", has_side_effects}> : () -> ()
      func.return
    }"""
    assert re.fullmatch("error: LLVM cannot compile the module: .*nonsense.*", failure(text))
    assert capfd.readouterr() == ("", "")


def test_what_translation_would_drop_silently():
    text = """func.func @main(%n: i64) -> i64 {
      %pointer = llvm.inttoptr %n : i64 to !llvm.ptr
      %value = "llvm.load"(%pointer) <{ordering = 4}> : (!llvm.ptr) -> i64
      func.return %value : i64
    }"""
    expected = "test.mlir:3:7: error: cannot run llvm.load: an atomic access is not supported"
    assert failure(text, arguments=[0]) == expected


def test_globals_that_code_could_not_reach():
    def buffer(name):
        return (
            f'"memref.global"() <{{sym_name = "{name}", sym_visibility = "private", '
            "type = memref<1100x1024x1024xi8>, initial_value}> : () -> ()\n"
        )

    main = """func.func @main(%i: index) -> index {
      %buffer = memref.get_global @first : memref<1100x1024x1024xi8>
      %one = arith.constant 1 : i8
      memref.store %one, %buffer[%i, %i, %i] : memref<1100x1024x1024xi8>
      func.return %i : index
    }"""
    assert run(buffer("first") + main, arguments=[1000]).results == (1000,)
    message = failure(buffer("first") + buffer("second") + main, arguments=[0])
    assert message == "test.mlir:2:1: error: globals may take at most 2000 MiB in all"
