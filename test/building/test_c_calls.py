"""Values cross between a module and C as each psABI says. The other side is compiled by GCC."""

import platform
import re
from pathlib import Path

import pytest
from native.programs import needs_cc

from building.machines import HOST, each_machine
from building.signatures import (
    POINTER,
    array,
    both_sides,
    complex_of,
    random_signatures,
    scalar,
    struct,
    vector,
)
from xdsl_escape.cli import main

pytestmark = needs_cc

LONG, DOUBLE = scalar("i64"), scalar("f64")
EDGES = [
    struct("i64", "i64"),
    struct("f64", "f64"),
    struct("f32", "i32"),
    struct("i8", "f64"),
    struct("f32", "i1"),
    struct("f64", POINTER),
    struct("i128"),
    scalar("i128"),
    struct(array(3, scalar("f32"))),
    struct(array(4, DOUBLE)),
    struct(vector(4, "f32"), vector(2, "f64")),
    struct(vector(2, "f32"), "f64"),
    struct("i8", "i128"),
    complex_of("f32"),
    vector(4, "i8"),
    vector(1, "f64"),
    vector(8, "f32"),
]


def check(machine, tmp_path, signatures):
    assert machine.run_with_c(tmp_path, *both_sides(signatures)) == "done\n"


@each_machine
@pytest.mark.parametrize("seed", range(2))
def test_random_signatures(tmp_path, machine, seed):
    check(machine, tmp_path, random_signatures(seed, 20))


@each_machine
@pytest.mark.parametrize(("integers", "floats"), [(5, 0), (7, 7), (9, 8)])
def test_a_value_that_meets_the_last_registers(tmp_path, machine, integers, floats):
    before = [LONG] * integers + [DOUBLE] * floats
    check(machine, tmp_path, [(type, [*before, type, LONG, DOUBLE, type]) for type in EDGES])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_wide_vector_is_in_a_register_if_the_cpu_has_one(tmp_path):
    has_avx = re.search(r"\bavx\b", Path("/proc/cpuinfo").read_text()) is not None
    wide = vector(8, "f32")
    mlir, c = both_sides([(wide, [wide, LONG, wide]), (struct(wide), [struct(wide), DOUBLE])])
    built = HOST.run_with_c(tmp_path, mlir, c, "--cpu", "native", cc=["-mavx"] * has_avx)
    assert built == "done\n"


@pytest.mark.parametrize(
    ("architecture", "type", "cause"),
    [
        ("x86_64", "vector<1xf32>", "the psABI has no rule"),
        ("riscv64", "!llvm.struct<(f32, !llvm.array<0 x i64>)>", "the psABI has no rule"),
        ("aarch64", "vector<2xf16>", "the psABI has no rule"),
        ("aarch64", "!llvm.struct<(i8, vector<8xf32>)>", "C lays out otherwise"),
    ],
)
def test_a_type_without_a_convention_is_refused(tmp_path, capfd, architecture, type, cause):
    (source := tmp_path / "in.mlir").write_text(f"func.func @f(%x: {type}) {{ func.return }}")
    options = ["--emit", "obj", "--target", f"{architecture}-linux-gnu"]
    assert main(["build", str(source), "-o", str(tmp_path / "out"), *options]) == 1
    assert cause in capfd.readouterr().err


NARROW = [
    ("i1", "", 1),
    ("i8", "", -1),
    ("si8", "", -1),
    ("ui8", "", 255),
    ("i8", "{llvm.zeroext}", 255),
    ("ui8", "{llvm.signext}", -1),
    ("i16", "", -1),
    ("ui16", "", 65535),
    ("i16", "{llvm.zeroext}", 65535),
    ("i32", "", -1),
    ("ui32", "", -1),
]


@each_machine
def test_a_narrow_integer_fills_its_register(tmp_path, machine):
    """C declares a wider type here, to see the bits on which Clang's code relies."""
    mlir = c = calls = ""
    is_riscv = machine.cc.startswith("riscv")
    register = "long" if is_riscv else "int"
    for n, (type, attribute, value) in enumerate(NARROW):
        signless = type.lstrip("su")
        # Elsewhere the caller extends a result, and a `bool` has eight bits.
        result = "long" if is_riscv else f"{'u' * (value > 0)}int{max(int(signless[1:]), 8)}_t"
        narrow = f"""%low = arith.trunci %x : i64 to {signless}
          %v = builtin.unrealized_conversion_cast %low : {signless} to {type}"""
        mlir += f"""
        func.func private @show{n}({type} {attribute})
        func.func @pass{n}(%x: i64) {{ {narrow} func.call @show{n}(%v) : ({type}) -> () return }}
        func.func @give{n}(%x: i64) -> ({type} {attribute}) {{ {narrow} return %v : {type} }}"""
        c += f"""void pass{n}(long); {result} give{n}(long);
        void show{n}({register} v) {{ printf("%ld ", (long)v); }}"""
        calls += f"pass{n}(0x1234567ffffffff); show{n}(give{n}(0x1234567ffffffff));"
    c = f"#include <stdint.h>\n#include <stdio.h>\n{c} int main(void) {{ {calls} }}"
    output = machine.run_with_c(tmp_path, mlir, c)
    assert output == "".join(f"{value} {value} " for _, _, value in NARROW)


@each_machine
def test_a_public_function_has_one_address(tmp_path, machine):
    mlir = """func.func @same(%m: memref<i64>) -> memref<i64> { func.return %m : memref<i64> }
    func.func @address() -> !llvm.ptr {
      %same = llvm.mlir.addressof @same : !llvm.ptr
      func.return %same : !llvm.ptr
    }"""
    c = """#include <stdio.h>
    typedef struct { void *allocated, *aligned; long offset; } function(void *, void *, long);
    function same, *address(void);
    int main(void) { printf("%ld %d", address()(0, 0, 7).offset, address() == same); }"""
    assert machine.run_with_c(tmp_path, mlir, c) == "7 1"


def test_run_calls_c_and_is_called_back(tmp_path, capfd):
    (source := tmp_path / "in.mlir").write_text("""
    func.func private @ask(!llvm.ptr, !llvm.ptr, ui8, complex<f32>) -> i64
    func.func private @point() -> complex<f32>
    func.func private @is_odd(%x: i64) -> i1 {
      %odd = arith.trunci %x : i64 to i1
      func.return %odd : i1
    }
    func.func private @pair() -> (i32, i32) {
      %a = arith.constant 1 : i32
      %b = arith.constant 2 : i32
      func.return %a, %b : i32, i32
    }
    func.func @main(%x: ui8) -> i64 {
      %f = llvm.mlir.addressof @is_odd : !llvm.ptr
      %g = llvm.mlir.addressof @pair : !llvm.ptr
      %z = func.call @point() : () -> complex<f32>
      %r = func.call @ask(%f, %g, %x, %z) : (!llvm.ptr, !llvm.ptr, ui8, complex<f32>) -> i64
      func.return %r : i64
    }""")
    (c := tmp_path / "ask.c").write_text("""#include <stdio.h>
    struct pair { int a, b; };
    _Complex float point(void) { return 3 + 4i; }
    long ask(int (*is_odd)(long), struct pair (*pair)(void), int x, _Complex float z) {
      printf("%d %d %d %g ", is_odd(6), pair().a, pair().b, __imag__ z);
      return x;
    }""")
    library = HOST.compile(tmp_path / "ask.so", "-shared", "-fPIC", c)
    assert main(["run", str(source), "--arg", "200", "--link", str(library)]) == 0
    assert capfd.readouterr().out == "0 1 2 4 200\n"


FORMAT = 'llvm.mlir.global internal constant @format("%ld %.1f\\0A\\00") : !llvm.array<10 x i8>'


@each_machine
def test_a_variadic_call_says_where_its_dots_start(tmp_path, machine):
    (source := tmp_path / "in.mlir").write_text(f"""{FORMAT}
    llvm.func @printf(!llvm.ptr, ...) -> i32
    func.func @main(%n: i64, %x: f64) {{
      %f = llvm.mlir.addressof @format : !llvm.ptr
      %r = llvm.call @printf(%f, %n, %x) vararg(!llvm.func<i32 (!llvm.ptr, ...)>)
        : (!llvm.ptr, i64, f64) -> i32
      func.return
    }}""")
    program = machine.build(source, tmp_path / "program")
    assert machine.execute(program, "7", "1.5") == (0, "7 1.5\n", "")


@each_machine
def test_func_varargs_is_right_or_refused(tmp_path, capfd, machine):
    (source := tmp_path / "in.mlir").write_text(f"""{FORMAT}
    func.func private @printf(!llvm.ptr, i64, f64) -> i32 attributes {{func.varargs = true}}
    func.func @main(%n: i64, %x: f64) {{
      %f = llvm.mlir.addressof @format : !llvm.ptr
      %r = func.call @printf(%f, %n, %x) : (!llvm.ptr, i64, f64) -> i32
      func.return
    }}""")
    if machine.cc.startswith("riscv"):  # Only an unnamed double goes in an integer register.
        assert main(["build", str(source), "-o", str(tmp_path / "out"), *machine.options]) == 1
        assert f"{source}:2:5: error: func.varargs does not say" in capfd.readouterr().err
    else:
        program = machine.build(source, tmp_path / "program")
        assert machine.execute(program, "7", "1.5") == (0, "7 1.5\n", "")


@each_machine
def test_an_llvm_function_keeps_the_attributes_of_its_parameters(tmp_path, machine):
    mlir = """
    !big = !llvm.struct<(i64, i64, i64)>
    llvm.func @make(!llvm.ptr {llvm.sret = !big}, i8 {llvm.zeroext})
    llvm.func @last() -> i64 {
      %one = llvm.mlir.constant(1 : i64) : i64
      %byte = llvm.mlir.constant(-56 : i8) : i8
      %room = llvm.alloca %one x !big : (i64) -> !llvm.ptr
      llvm.call @make(%room, %byte) : (!llvm.ptr, i8) -> ()
      %big = llvm.load %room : !llvm.ptr -> !big
      %last = llvm.extractvalue %big[2] : !big
      llvm.return %last : i64
    }"""
    c = """#include <stdio.h>
    struct big { long a, b, c; } make(int byte) { return (struct big){ 1, 2, byte }; }
    long last(void);
    int main(void) { printf("%ld", last()); }"""
    assert machine.run_with_c(tmp_path, mlir, c) == "200"
