"""A built executable does what `run` does."""

import math
import os
import random
import re
import struct
import subprocess

import pytest
from llvmlite import binding
from native.programs import INPUTS, needs_boehm, needs_cc

from building.machines import EXAMPLES, HOST, each_machine
from xdsl_escape.cli import main
from xdsl_escape.native.compile.compiler import host_machine

pytestmark = needs_cc

PROGRAMS = [
    (EXAMPLES / "point.mlir", "main", ["1000"]),
    (EXAMPLES / "cache_key.mlir", "main", ["1000"]),
    (INPUTS / "objects.mlir", "main", []),
    (INPUTS / "buffers.mlir", "main", []),
    (INPUTS / "control.mlir", "main", []),
    (INPUTS / "names.mlir", "xdsl_escape_main", ["0.5", "1000"]),
    (INPUTS / "threads.mlir", "main", ["2000"]),
    (INPUTS / "errors.mlir", "element", ["-1"]),
    (INPUTS / "errors.mlir", "assertion", ["0"]),
    (INPUTS / "recursion.mlir", "main", ["1000000"]),
]
each_program = pytest.mark.parametrize(
    ("source", "entry", "arguments"), PROGRAMS, ids=[f"{s.stem}-{e}" for s, e, _ in PROGRAMS]
)


@pytest.fixture
def run(capfd):
    def run(source, *arguments, options=()):
        status = main(["run", str(source), *options, *(f"--arg={text}" for text in arguments)])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def written(tmp_path):
    def written(text):
        (source := tmp_path / "a 100% module.mlir").write_text(text, encoding="utf-8")
        return source

    return written


def echo(*types):
    names = ", ".join(f"%a{index}" for index in range(len(types)))
    parameters = ", ".join(f"%a{index}: {type}" for index, type in enumerate(types))
    listed = ", ".join(types)
    return f"func.func @main({parameters}) -> ({listed}) {{ func.return {names} : {listed} }}"


@each_machine
@each_program
def test_it_prints_what_run_prints(tmp_path, run, machine, source, entry, arguments):
    options = ["--entry", entry, "-p", ""]
    program = machine.build(source, tmp_path / "a program", *options)
    expected = run(source, *arguments, options=options)
    assert expected[1] or expected[2]
    assert machine.execute(program, *arguments) == expected


@pytest.mark.parametrize(
    ("type", "statuses"), [("i32", {"0": 0, "259": 3, "-1": 255}), ("i1", {"true": 1})]
)
def test_the_result_may_be_the_exit_status(tmp_path, written, type, statuses):
    source = written(echo(type).replace("func.return", 'printf.print_format "hi" func.return'))
    program = HOST.build(source, tmp_path / "program", "--exit-status")
    for argument, status in statuses.items():
        assert HOST.execute(program, argument) == (status, "hi", "")


@pytest.mark.parametrize(
    ("types", "options", "message"),
    [
        (["f32"], [], "an exit status is one integer, and @main gives (f32)"),
        (["i8", "i8"], [], "an exit status is one integer, and @main gives (i8, i8)"),
        (["i8"], ["--emit=shared"], "--exit-status needs a C main, and this build has none"),
    ],
)
def test_an_exit_status_needs_one_integer(tmp_path, written, capfd, types, options, message):
    output = tmp_path / "program"
    command = ["build", str(written(echo(*types))), "-o", str(output), "--exit-status", *options]
    assert main(command) == 1
    assert capfd.readouterr().err.endswith(f"error: {message}\n")
    assert not output.exists()


@each_machine
def test_a_stack_overflow_is_reported(tmp_path, written, machine):
    source = written("""func.func private @time(memref<i64>)
    func.func @main(%depth: index) {
      %page = memref.alloca() : memref<8000000xi64>
      %cell = memref.reinterpret_cast %page to offset: [0], sizes: [], strides: []
        : memref<8000000xi64> to memref<i64>
      func.call @time(%cell) : (memref<i64>) -> ()
      func.call @main(%depth) : (index) -> ()
      func.call @time(%cell) : (memref<i64>) -> ()
      func.return
    }""")
    program = machine.build(source, tmp_path / "program", "-p", "")
    message = "error: stack overflow: the stack holds 1024 MiB\n"
    assert machine.execute(program, "0") == (1, "", message)


@needs_boehm
@pytest.mark.parametrize(("name", "argument"), [("roots", "2000000"), ("threads", "20000")])
def test_it_may_use_libgc(tmp_path, run, name, argument):
    source, program = INPUTS / f"{name}.mlir", tmp_path / "program"
    assert main(["build", str(source), "-p", "", "--gc", "boehm", "-o", str(program)]) == 0
    assert b"GC_malloc" in program.read_bytes()
    assert HOST.execute(program, argument) == run(source, argument, options=["--gc", "boehm"])


@pytest.mark.parametrize("width", [1, 8, 64, 124, 128, 300])
def test_integer_arguments_are_read_as_run_reads_them(tmp_path, run, written, width):
    source = written(echo(f"i{width}"))
    program = HOST.build(source, tmp_path / "program")
    limits = [
        sign * 2**bits + step for sign, bits in ((-1, width - 1), (1, width)) for step in (-1, 0)
    ]
    odd = ["+1", " 1 ", "-0", "1_0", "1__0", "_1", "1 1", "", "-", "0x1", "1.0", "true", "false"]
    for text in [*map(str, limits), *odd, "9" * 200, "9" * 200 + "x", "--1"]:
        status, output, error = run(source, text, options=["--engine", "interp", "-p", ""])
        assert HOST.execute(program, text) == (
            status,
            output,
            error.replace("--arg", "the argument"),
        )


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_float_arguments_are_read_as_run_reads_them(tmp_path, run, written, type):
    source = written(echo(type))
    program = HOST.build(source, tmp_path / "program")
    good = ["0.1", "-1e5", ".5", "5.", "1_0.5", "1e999", "-inf", "Infinity", "-nan", "-0", " 2 "]
    for text in [*good, "", "0x10", "nan(1)", "1e", "1,5", "1._5", "one"]:
        status, output, error = run(source, text, options=["--engine", "interp", "-p", ""])
        assert HOST.execute(program, text) == (
            status,
            output,
            error.replace("--arg", "the argument"),
        )


def test_floats_are_printed_as_python_prints_them(tmp_path, written):
    bits = random.Random(0).randbytes(8 * 600)
    values = [
        *struct.unpack("600d", bits),
        *(math.ldexp(1, exponent) for exponent in range(-1074, 1024)),
        *(digits * 10.0**power for digits in (1, -9.5, 1 / 3, 9.999) for power in range(-7, 23)),
    ]
    batch = 50
    values += [0.0] * (-len(values) % batch)
    program = HOST.build(written(echo(*["f64"] * batch)), tmp_path / "program")
    for start in range(0, len(values), batch):
        texts = [repr(value) for value in values[start : start + batch]]
        assert HOST.execute(program, *texts)[1].split() == texts


def test_bad_arguments_are_one_line(tmp_path, written):
    source = written(echo("i8", "f32"))
    program = HOST.build(source, tmp_path / "program")
    miscount = f"{source}:1:1: error: @main takes (i8, f32), so it needs 2 arguments, not 1\n"
    assert HOST.execute(program, "1") == (1, "", miscount)
    malformed = "error: the argument '%s?b' is not a number, which f32 needs\n"
    assert HOST.execute(program, "1", "%s\nb") == (1, "", malformed)


def test_a_message_of_several_lines_becomes_one(tmp_path, run, written):
    source = written(r'func.func @main(%ok: i1) { cf.assert %ok, "50%\n of\1B it" func.return }')
    status, _, error = HOST.execute(HOST.build(source, tmp_path / "program"), "false")
    assert error.endswith("50% of\\x1b it\n")
    assert (status, "", error) == run(source, "false")


def test_a_private_entry_survives_the_passes(tmp_path, written):
    source = written(echo("i64").replace("@main", "private @other"))
    program = HOST.build(source, tmp_path / "program", "--entry", "other")
    assert HOST.execute(program, "7") == (0, "7\n", "")


def test_the_status_given_to_exit_is_kept(tmp_path, written):
    source = written("""func.func private @exit(i32)
    func.func @main(%status: i32) -> i32 {
      printf.print_format "before"
      func.call @exit(%status) : (i32) -> ()
      func.return %status : i32
    }""")
    assert HOST.execute(HOST.build(source, tmp_path / "program"), "3") == (3, "before", "")


def test_output_that_cannot_be_written_is_a_failure(tmp_path):
    command = [HOST.build(EXAMPLES / "point.mlir", tmp_path / "program"), "5"]
    with open("/dev/full", "w") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (1, b"error: cannot write all the output\n")

    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("libtwice.so", ["-shared", "-fPIC"]),
        ("libtwice.so", ["-shared", "-fPIC", "-Wl,-soname,libtwice.so"]),
        ("twice.o", ["-c"]),
    ],
    ids=["shared", "named", "object"],
)
def test_a_linked_library_is_found_from_anywhere(tmp_path, monkeypatch, written, name, flags):
    (folder := tmp_path / "my libraries, etc").mkdir()
    (folder / "twice.c").write_text("long twice(long n) { return 2 * n; }")
    HOST.compile(folder / name, *flags, folder / "twice.c")
    source = written("""func.func private @twice(i64) -> i64
    func.func @main(%n: i64) -> i64 {
      %result = func.call @twice(%n) : (i64) -> i64
      func.return %result : i64
    }""")
    monkeypatch.chdir(folder)
    program = HOST.build(source, tmp_path / "program", "--link", name, "--link", "libm.so.6")
    monkeypatch.chdir(tmp_path)
    assert HOST.execute(program, "21") == (0, "42\n", "")


@each_machine
@pytest.mark.parametrize(("product", "name"), [("obj", "point.o"), ("asm", "point.s")])
def test_an_object_with_an_entry_is_a_whole_program(tmp_path, machine, product, name):
    code = machine.build(EXAMPLES / "point.mlir", tmp_path / name, "--emit", product)
    program = machine.compile(tmp_path / "program", code)
    assert machine.execute(program, "1000") == (0, "499500\n", "")


def test_llvm_ir_is_a_whole_program(tmp_path):
    text = HOST.build(
        EXAMPLES / "cache_key.mlir", tmp_path / "key.ll", "--emit", "llvm"
    ).read_text()
    # Optimising it again must do no harm.
    module = binding.parse_assembly(text)
    passes = binding.create_pass_builder(host_machine(), binding.PipelineTuningOptions(3))
    passes.getModulePassManager().run(module, passes)
    (code := tmp_path / "key.o").write_bytes(host_machine().emit_object(module))
    assert HOST.execute(HOST.compile(tmp_path / "program", code), "1000") == (0, "4500\n", "")
    assert re.findall(r"^declare .*@(xdsl_escape_\w+)", text, re.M) == ["xdsl_escape_user_alloc"]
