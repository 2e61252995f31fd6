"""C finds descriptors, buffers and globals where MLIR's own lowering puts them."""

import subprocess

import pytest
from native.programs import needs_boehm, needs_cc

from building.machines import HOST, each_machine
from xdsl_escape.cli import main

pytestmark = needs_cc

DESCRIPTORS = """#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
struct ranked { void *allocated; long *aligned, offset, size, stride; };
struct unranked { long rank; struct ranked *descriptor; };
"""


@each_machine
def test_the_c_interface_takes_descriptors_by_address(tmp_path, machine):
    mlir = """
    func.func private @scale(memref<?xi64>, ui8) -> (memref<?xi64>, i1)
      attributes {llvm.emit_c_interface}
    func.func @scaled(%m: memref<?xi64>, %by: ui8) -> (i1, memref<?xi64>)
        attributes {llvm.emit_c_interface} {
      %r:2 = func.call @scale(%m, %by) : (memref<?xi64>, ui8) -> (memref<?xi64>, i1)
      func.return %r#1, %r#0 : i1, memref<?xi64>
    }
    func.func @length(%m: memref<*xi64>) -> index attributes {llvm.emit_c_interface} {
      %c0 = arith.constant 0 : index
      %n = memref.dim %m, %c0 : memref<*xi64>
      func.return %n : index
    }"""
    c = """
    struct theirs { struct ranked buffer; _Bool ok; };
    struct ours { _Bool ok; struct ranked buffer; };
    void _mlir_ciface_scaled(struct ours *, struct ranked *, uint8_t);
    long _mlir_ciface_length(struct unranked *), length(long, struct ranked *);
    void _mlir_ciface_scale(struct theirs *out, struct ranked *in, uint8_t by) {
      for (long i = 0; i < in->size; i++) in->aligned[i] *= by;
      *out = (struct theirs){ *in, 1 };
    }
    int main(void) {
      long cells[] = { 1, 2, 3 };
      struct ranked buffer = { cells, cells, 0, 3, 1 };
      struct ours out;
      _mlir_ciface_scaled(&out, &buffer, 200);
      printf("%d %ld ", out.ok, out.buffer.aligned[out.buffer.size - 1]);
      printf("%ld %ld", _mlir_ciface_length(&(struct unranked){ 1, &buffer }), length(1, &buffer));
    }"""
    assert machine.run_with_c(tmp_path, mlir, DESCRIPTORS + c) == "1 600 3 3"


@pytest.mark.parametrize("command", ["run", "build"])
def test_a_missing_c_interface_is_named(tmp_path, capfd, command):
    (source := tmp_path / "in.mlir").write_text("""
    func.func private @absent() attributes {llvm.emit_c_interface}
    func.func @main() { func.call @absent() : () -> () func.return }""")
    options = ["-o", str(tmp_path / "out")] * (command == "build")
    assert main([command, str(source), "--gc", "none", *options]) == 1
    error = capfd.readouterr().err
    assert error.startswith(f"{source}:2:5: error: ")
    assert "@_mlir_ciface_absent" in error


UNRANKED = """
obj.global @kept : memref<*xi64>
func.func private @peek(memref<*xi64>)
func.func private @fetch() -> memref<*xi64>
func.func @make(%n: index) -> memref<*xi64> {
  %a = memref.alloc(%n) : memref<?xi64>
  %u = "memref.cast"(%a) : (memref<?xi64>) -> memref<*xi64>
  func.return %u : memref<*xi64>
}
func.func @keep(%u: memref<*xi64>) {
  obj.store_global %u, @kept : memref<*xi64>
  func.return
}
func.func @show_kept() {
  %u = obj.load_global @kept : memref<*xi64>
  func.call @peek(%u) : (memref<*xi64>) -> ()
  func.return
}
func.func @relay(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloca() : memref<4xi64>
  scf.for %i = %c0 to %n step %c1 {
    %u = "memref.cast"(%a) : (memref<4xi64>) -> memref<*xi64>
    func.call @peek(%u) : (memref<*xi64>) -> ()
    %v = func.call @fetch() : () -> memref<*xi64>
    func.call @peek(%v) : (memref<*xi64>) -> ()
  }
  func.return
}
func.func @lag(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = func.call @fetch() : () -> memref<*xi64>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<*xi64>) {
    %a = memref.alloca(%i) : memref<?xi64>
    %new = "memref.cast"(%a) : (memref<?xi64>) -> memref<*xi64>
    func.call @peek(%old) : (memref<*xi64>) -> ()
    scf.yield %new : memref<*xi64>
  }
  func.return
}"""
UNRANKED_HOST = f"""{DESCRIPTORS}
struct unranked make(long);
void keep(long, struct ranked *), show_kept(void), relay(long), lag(long);
static long sizes, from_heap;
void *xdsl_escape_user_alloc(long bytes, int has_references) {{
  from_heap++;
  return calloc(1, bytes);
}}
void peek(long rank, struct ranked *buffer) {{ sizes = sizes % 1000 * 10 + buffer->size; }}
struct unranked fetch(void) {{
  struct ranked *buffer = calloc(1, sizeof *buffer);
  buffer->size = 7;
  return (struct unranked){{ 1, buffer }};
}}"""


@each_machine
def test_an_unranked_descriptor_is_lent_to_a_callee_and_given_to_a_caller(tmp_path, machine):
    c = """int main(void) {
      struct unranked made = make(3);
      keep(made.rank, made.descriptor);
      made.descriptor->size = 9;
      free(made.descriptor->allocated);
      free(made.descriptor);
      show_kept();
      lag(3);
      printf("%ld", sizes);
    }"""
    assert machine.run_with_c(tmp_path, UNRANKED, UNRANKED_HOST + c) == "3701"


def test_unranked_descriptors_in_a_loop_take_no_memory(tmp_path):
    c = """int main(void) {
      relay(100);
      long before = mallinfo2().uordblks;
      relay(1000000);
      printf("%ld %ld %ld", sizes, from_heap, mallinfo2().uordblks - before);
    }"""
    assert HOST.run_with_c(tmp_path, UNRANKED, UNRANKED_HOST + c) == "4747 0 0"


@each_machine
@pytest.mark.parametrize("pipeline", ["", "obj-optimize"])
def test_a_buffer_is_aligned_for_its_elements_and_as_it_asks(tmp_path, machine, pipeline):
    kinds = [
        ("vector<8xf32>", "", 32),
        ("vector<8xf64>", "{alignment = 16 : i64}", 64),
        ("i128", "", 16),
        ("i8", "{alignment = 256 : i64}", 256),
    ]
    mlir = body = c = ""
    for n, (element, stated, alignment) in enumerate(kinds):
        type, dynamic = f"memref<3x{element}>", f"memref<?x{element}>"
        mlir += f"""func.func private @look{n}({dynamic}) attributes {{obj.no_capture}}
        "memref.global"() <{{sym_name = "g{n}", sym_visibility = "private", type = {type},
          initial_value{stated.replace("{", ", ").rstrip("}")}}}> : () -> ()"""
        makers = [f"memref.{op}() {stated}" for op in ("alloc", "alloc", "alloca", "alloca")]
        for k, maker in enumerate([*makers, f"memref.get_global @g{n}"]):
            body += f"""%m{n}_{k} = {maker} : {type}
            %d{n}_{k} = "memref.cast"(%m{n}_{k}) : ({type}) -> {dynamic}
            func.call @look{n}(%d{n}_{k}) : ({dynamic}) -> ()\n"""
        c += f'void look{n}(void *a, uintptr_t p) {{ printf("%ld", p % {alignment}); }}'
    mlir += f"func.func @all() {{ {body} func.return }}"
    c = f"{DESCRIPTORS} {c} void all(void); int main(void) {{ all(); }}"
    assert machine.run_with_c(tmp_path, mlir, c, "-p", pipeline) == "0" * 20


@needs_boehm
@pytest.mark.parametrize(
    ("symbol", "release"),
    [("", "free(made.allocated)"), ("obj.class @Box {}", "drop(made.allocated, 0, 0, 1, 1)")],
    ids=["without objects", "with objects"],
)
def test_a_buffer_of_pointers_changes_hands(tmp_path, symbol, release):
    mlir = f"""{symbol}
    func.func @make() -> memref<1x!llvm.ptr> {{
      %m = memref.alloc() : memref<1x!llvm.ptr>
      func.return %m : memref<1x!llvm.ptr>
    }}
    func.func @drop(%m: memref<1x!llvm.ptr>) {{
      memref.dealloc %m : memref<1x!llvm.ptr>
      func.return
    }}"""
    c = f"""{DESCRIPTORS}
    struct ranked make(void);
    void drop(void *, void *, long, long, long);
    int main(void) {{
      struct ranked made = make();
      {release};
      long before = mallinfo2().uordblks;
      for (int i = 0; i < 100; i++) drop(malloc(10000), 0, 0, 1, 1);
      printf("%ld", mallinfo2().uordblks - before);
    }}"""
    assert HOST.run_with_c(tmp_path, mlir, c, "--gc", "boehm", "-p", "", cc=["-lgc"]) == "0"


GLOBALS = """
"memref.global"() <{sym_name = "shared", sym_visibility = "public", type = memref<2xi64>,
  initial_value = dense<[41, 42]> : tensor<2xi64>}> : () -> ()
"memref.global"() <{sym_name = "own", sym_visibility = "private", type = memref<2xi64>,
  initial_value}> : () -> ()
llvm.mlir.global external @count(5 : i64) : i64
llvm.mlir.global weak @setting(1 : i64) : i64
llvm.mlir.global external @theirs() : i64
func.func @sum() -> i64 {
  %c1 = arith.constant 1 : index
  %table = memref.get_global @shared : memref<2xi64>
  %a = memref.load %table[%c1] : memref<2xi64>
  %p = llvm.mlir.addressof @setting : !llvm.ptr
  %b = llvm.load %p : !llvm.ptr -> i64
  %q = llvm.mlir.addressof @theirs : !llvm.ptr
  %c = llvm.load %q : !llvm.ptr -> i64
  %ab = arith.addi %a, %b : i64
  %abc = arith.addi %ab, %c : i64
  %r = llvm.mlir.addressof @count : !llvm.ptr
  llvm.store %abc, %r : i64, !llvm.ptr
  func.return %abc : i64
}"""


@each_machine
@pytest.mark.parametrize(("product", "name"), [("shared", "g.so"), ("obj", "g.o")])
def test_public_globals_are_shared_with_c(tmp_path, machine, product, name):
    (source := tmp_path / "globals.mlir").write_text(GLOBALS)
    (c := tmp_path / "host.c").write_text("""#include <stdio.h>
    extern long shared[2], count;
    long setting = 20, theirs = 300, own = 0, sum(void);
    int main(void) {
      printf("%ld %ld ", shared[0], count);
      shared[1] = 1;
      printf("%ld ", sum());
      printf("%ld", count);
    }""")
    code = machine.build(source, tmp_path / name, "--emit", product)
    assert machine.execute(machine.compile(tmp_path / "host", c, code)) == (0, "41 5 321 321", "")


@each_machine
def test_an_object_file_replaces_a_weak_global_of_an_executable(tmp_path, machine):
    (source := tmp_path / "globals.mlir").write_text(GLOBALS)
    (c := tmp_path / "settings.c").write_text("long setting = 20, theirs = 300;")
    settings = machine.compile(tmp_path / "settings.o", "-c", c)
    program = machine.build(source, tmp_path / "sum", "--entry", "sum", "--link", str(settings))
    assert machine.execute(program) == (0, "362\n", "")


def test_a_public_buffer_is_a_strong_symbol(tmp_path):
    (source := tmp_path / "globals.mlir").write_text(GLOBALS)
    code = HOST.build(source, tmp_path / "g.o", "--emit", "obj")
    assert "shared D" in subprocess.check_output(["nm", "-gP", code], text=True)
