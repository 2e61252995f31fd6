"""`--target` and `--cpu`."""

import itertools
import platform
import re

import pytest
from llvmlite import binding
from native.programs import INPUTS as PROGRAMS
from native.programs import needs_cc

from building.machines import EXAMPLES, FOREIGN, HOST, INPUTS
from xdsl_escape.cli import main
from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.runtime import generated_file
from xdsl_escape.native.compile.target import Target

POINT = EXAMPLES / "point.mlir"


@pytest.fixture
def error_of(tmp_path, capfd):
    def error_of(source, *options):
        status = main(["build", str(source), "-o", str(tmp_path / "out"), *options])
        error = capfd.readouterr().err
        assert (status, error.count("\n"), (tmp_path / "out").exists()) == (1, 1, False)
        return error

    return error_of


@pytest.mark.parametrize(
    ("triple", "offset", "mark"),
    [
        ("x86_64-linux-musl", 18, b"\x3e\0"),
        ("arm64-unknown-linux-gnu", 18, b"\xb7\0"),
        ("riscv64-linux-gnu", 48, b"\x05\0\0\0"),  # Compressed, with doubles in registers.
        ("powerpc64le-linux-gnu", 18, b"\x15\0"),
        ("s390x-linux-gnu", 18, b"\0\x16"),
        ("arm64-apple-macosx", 0, b"\xcf\xfa\xed\xfe\x0c\0\0\x01"),
        ("x86_64-pc-windows-msvc", 0, b"\x64\x86"),
        ("wasm64-unknown-unknown", 0, b"\0asm"),
    ],
)
def test_an_object_is_of_its_target(tmp_path, triple, offset, mark):
    options = ["--emit", "obj", "--target", triple, "-p", ""]
    code = HOST.build(PROGRAMS / "objects.mlir", tmp_path / "out", *options)
    assert code.read_bytes().startswith(mark, offset)


def test_the_layout_is_the_targets(tmp_path):
    options = ["--emit", "llvm", "--target", "s390x-linux-gnu"]
    assert 'target datalayout = "E-' in HOST.build(POINT, tmp_path / "out", *options).read_text()


def test_a_large_frame_is_probed_as_windows_wants(tmp_path):
    (source := tmp_path / "frame.mlir").write_text("""func.func private @use(memref<9999xi64>)
    func.func @f() {
      %buffer = memref.alloca() : memref<9999xi64>
      func.call @use(%buffer) : (memref<9999xi64>) -> ()
      func.return
    }""")
    options = ["--emit", "asm", "--target", "x86_64-pc-windows-msvc"]
    assert "__chkstk" in HOST.build(source, tmp_path / "out", *options).read_text()


@needs_cc
def test_a_host_supplies_the_runtime_where_there_is_none(tmp_path):
    options = ["--emit", "obj", "--target", f"{platform.machine()}-none-elf"]
    code = HOST.build(INPUTS / "stack.mlir", tmp_path / "stack.o", *options)
    host = HOST.compile(tmp_path / "host", INPUTS / "own_runtime.c", code)
    assert HOST.execute(host) == (0, "-5 9\n", "")


def test_the_cpu_chooses_the_instructions(tmp_path):
    (source := tmp_path / "count.mlir").write_text("""func.func @count(%n: i64) -> i64 {
      %bits = math.ctpop %n : i64
      func.return %bits : i64
    }""")
    options = ["--emit", "asm", "--target", "x86_64-linux-gnu"]
    assert "popcnt" not in HOST.build(source, tmp_path / "a", *options).read_text()
    assert "popcnt" in HOST.build(source, tmp_path / "b", *options, "--cpu", "haswell").read_text()


def test_no_sum_of_two_registers_takes_the_slow_form_on_zen(tmp_path):
    # With this many values alive, some are in the registers that need a displacement.
    names = [f"%v{index}" for index in range(12)]
    sums = [
        f"%s{index} = arith.addi {left}, {right} : i64\nfunc.call @use(%s{index}) : (i64) -> ()"
        for index, (left, right) in enumerate(itertools.combinations(names, 2))
    ]
    values = [f"{name} = func.call @next() : () -> i64" for name in names]
    declarations = ["func.func private @next() -> i64", "func.func private @use(i64)"]
    lines = [*declarations, "func.func @sums() {", *values, *sums, "func.return }"]
    (source := tmp_path / "sums.mlir").write_text("\n".join(lines))

    def slow_sums(cpu):
        options = ["--emit", "asm", "--target", "x86_64-linux-gnu", "--cpu", cpu]
        code = HOST.build(source, tmp_path / cpu, *options).read_text()
        return re.findall(r"leaq\t\(%(?:rbp|r13),%\w+\)", code.split("sums:")[1].split("retq")[0])

    assert slow_sums("icelake-server")
    assert not slow_sums("znver3")


def test_jumps_are_padded_only_for_a_cpu_that_needs_it():
    machine = Target.named("x86_64-linux-gnu").machine(None)
    runtime = generated_file("builtin.bc", machine.triple)
    before, padded, after = (
        len(compiler.object_code(binding.parse_bitcode(runtime), machine, cpu))
        for cpu in ("haswell", "skylake", "haswell")
    )
    assert before == after < padded


@needs_cc
def test_the_native_cpu(tmp_path):
    program = HOST.build(POINT, tmp_path / "program", "--cpu", "native")
    assert HOST.execute(program, "1000") == (0, "499500\n", "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target z80", "unknown target 'z80'"),
        ("--target i686-linux-gnu", "its pointers have 32 bits"),
        ("--target wasm32-wasi", "its pointers have 32 bits"),
        ("--target x86_64-linux-gnux32", "its pointers have 32 bits"),
        ("--target arm64-apple-macosx --emit exe", "--emit obj gives the program without it"),
        ("--target s390x-linux-gnu --emit shared", "--emit obj gives the program without it"),
        ("--target nvptx64-nvidia-cuda", "LLVM cannot compile the module for nvptx64"),
        ("--target aarch64-linux-gnu --cpu haswell", "LLVM knows no CPU 'haswell' for aarch64"),
        ("--target x86_64-linux-gnu --cpu i386", "LLVM cannot compile the module for x86_64"),
        (f"--target {FOREIGN}-linux-gnu --cpu native", "--cpu native is this machine's"),
    ],
)
def test_what_cannot_be_right_is_refused(error_of, options, cause):
    assert cause in error_of(POINT, "--emit", "obj", *options.split())


def test_a_type_of_another_size_is_refused(tmp_path, error_of):
    (source := tmp_path / "wide.mlir").write_text("""func.func @f(%array: !obj.ref, %i: index) {
      %element = obj.load_element %array[%i] : !llvm.struct<(i8, i128)>
      obj.store_element %element, %array[%i] : !llvm.struct<(i8, i128)>
      func.return
    }""")
    error = error_of(source, "--emit", "obj", "--target", "s390x-linux-gnu", "-p", "")
    assert error.startswith(f"{source}:2:7: error: cannot build for s390x")
    assert error.endswith("takes 24 bytes there, not 32\n")


def test_several_results_are_refused_where_their_convention_is_unknown(tmp_path, error_of):
    source = tmp_path / "pair.mlir"
    source.write_text("func.func @f(%n: i8) -> (i8, i8) { func.return %n, %n : i8, i8 }")
    assert "@f gives a struct" in error_of(source, "--emit", "obj", "--target", "s390x-linux-gnu")
