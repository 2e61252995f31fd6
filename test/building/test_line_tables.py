"""`build -g`, as addr2line, gdb and perf read it."""

import os
import re
import shutil
import subprocess
from itertools import pairwise

import pytest
from native.programs import needs_cc

from building.machines import EXAMPLES, HOST, each_machine

pytestmark = needs_cc
needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
each_inliner = pytest.mark.parametrize("pipeline", ["obj-optimize", ""], ids=["ours", "LLVM's"])

NULL_BOX = EXAMPLES / "null_box.mlir"
KERNELS = EXAMPLES.parent / "benchmarks" / "kernels"
INLINED = [("get", "null_box.mlir:6"), ("twice", "null_box.mlir:11"), ("read", "null_box.mlir:18")]


def output_of(*command):
    ended = subprocess.run(command, check=True, capture_output=True, errors="surrogateescape")
    return ended.stdout


def binutil(machine, name):
    """The tool that came with the machine's C compiler."""
    return machine.cc.removesuffix("cc").removesuffix("g") + name


def chains(machine, file):
    """For each instruction of the file, its functions and lines, innermost first."""
    code = output_of(binutil(machine, "objdump"), "-d", "-j", ".text", file)
    addresses = re.findall(r"^ +([0-9a-f]+):\t", code, re.M)
    text = output_of(binutil(machine, "addr2line"), "-afis", "-e", file, *addresses)
    answers = (answer.split("\n")[:-1] for answer in re.split(r"^0x\w+\n", text, flags=re.M))
    return [list(zip(lines[::2], lines[1::2], strict=True)) for lines in answers]


def loaded_sections(machine, file):
    dump = output_of(binutil(machine, "objdump"), "-s", file).split("Contents of section ")
    return [section for section in dump[1:] if not section.startswith(".debug_")]


def gdb(program, *commands):
    steps = (word for command in commands for word in ("-ex", command))
    return output_of("gdb", "-nx", "-batch", *steps, program)


@each_machine
@each_inliner
def test_an_instruction_has_its_line_and_those_of_its_inlined_calls(machine, pipeline, tmp_path):
    program = machine.build(NULL_BOX, tmp_path / "out", "-g", "-p", pipeline)
    assert INLINED in chains(machine, program)
    assert machine.execute(program, "5") == (0, "15\n", "")


@each_machine
def test_assembly_keeps_its_lines_through_the_system_s_assembler(machine, tmp_path):
    assembly = machine.build(NULL_BOX, tmp_path / "out.s", "-g", "--emit", "asm")
    assert INLINED in chains(machine, machine.compile(tmp_path / "out", assembly, "-lm"))


@each_machine
@pytest.mark.parametrize(
    "source", [NULL_BOX, KERNELS / "trees.mlir", KERNELS / "temp_list.mlir"], ids=lambda p: p.stem
)
def test_the_code_and_data_stay_the_same(machine, source, tmp_path):
    plain = machine.build(source, tmp_path / "plain.o", "--emit", "obj")
    described = machine.build(source, tmp_path / "described.o", "--emit", "obj", "-g")
    assert b".debug_line" in described.read_bytes()
    assert b".debug_line" not in plain.read_bytes()
    assert loaded_sections(machine, described) == loaded_sections(machine, plain)


def test_a_function_keeps_its_lines_within_its_export(tmp_path):
    library = HOST.build(NULL_BOX, tmp_path / "out.so", "-g", "--emit", "shared")
    assert ("main", "null_box.mlir:29") in [chain[0] for chain in chains(HOST, library) if chain]


def test_a_front_end_s_own_files_and_inlined_calls_are_kept(tmp_path):
    (source := tmp_path / "in.mlir").write_text("""func.func @main(%n: i64, %k: i64) -> i64 {
      %a = arith.divsi %k, %n : i64 loc(callsite("half"("lib.py":2:1) at "app.py":9:4))
      %b = arith.remsi %n, %a : i64 loc("included.py":70000:70000)
      func.return %b : i64 loc("app.py":99999999999:1)
    } loc("app.py":8:1)""")
    found = chains(HOST, HOST.build(source, tmp_path / "out", "-g"))
    assert [("half", "lib.py:2"), ("main", "app.py:9")] in found
    assert [("main", "included.py:70000")] in found


@pytest.mark.parametrize("emit", ["exe", "asm"])
@pytest.mark.parametrize("name", ['a "b" \\22 %s !1 é', "a\n\t.error\0"])
def test_names_stay_text(name, emit, tmp_path):
    quoted = '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'
    text = NULL_BOX.read_text().replace("@get(", f"@{quoted}(")
    source = tmp_path / os.fsdecode(b'"\\%n\xff.mlir')
    source.write_text(text)
    program = HOST.build(source, tmp_path / "out.s", "-g", "--emit", emit)
    if emit == "asm":
        program = HOST.compile(tmp_path / "out", program, "-lm")
    shown = name.replace("\n", r"\n").replace("\t", r"\t").replace("\0", r"\x00")
    assert (shown, f"{source.name}:6") in [chain[0] for chain in chains(HOST, program) if chain]


def test_a_long_chain_of_inlined_calls(tmp_path):
    names = ["main", *(f"f{number}" for number in range(1500))]
    callers = "".join(
        f"func.func private @{caller}(%a: i64, %b: i64) -> i64 {{ "
        f"%r = func.call @{callee}(%a, %b) : (i64, i64) -> i64 func.return %r : i64 }}\n"
        for caller, callee in pairwise(names)
    )
    (source := tmp_path / "in.mlir").write_text(
        f"{callers}func.func private @{names[-1]}(%a: i64, %b: i64) -> i64 {{ "
        "%r = arith.divsi %a, %b : i64 func.return %r : i64 }"
    )
    text = HOST.build(source, tmp_path / "out.ll", "-g", "--emit", "llvm").read_text()
    assert set(re.findall(r'DISubprogram\(name: "(\w+)"', text)) >= set(names)
    assert HOST.execute(HOST.build(source, tmp_path / "out", "-g"), "6", "3") == (0, "2\n", "")


@pytest.mark.parametrize("target", ["arm64-apple-macosx", "x86_64-pc-windows-msvc"])
def test_a_target_without_the_runtime_has_lines_too(target, tmp_path):
    code = HOST.build(NULL_BOX, tmp_path / "out", "-g", "--emit", "asm", "--target", target)
    assert re.search(r"\.loc\t1 6 3\b", code.read_text())


@needs_gdb
@each_inliner
def test_gdb_shows_the_calls_at_an_error(pipeline, tmp_path):
    program = HOST.build(NULL_BOX, tmp_path / "out", "-g", "-p", pipeline)
    said = gdb(program, "break xdsl_escape_fail", "run 0", "backtrace")
    frames = re.findall(r"^#\d+ .*?(\w+) \(\) at .*/(\S+)$", said, re.M)
    assert frames[:4] == [*INLINED, ("main", "null_box.mlir:29")]


@needs_gdb
@pytest.mark.parametrize("place", ["get", "null_box.mlir:6"])
def test_gdb_stops_in_an_inlined_function(place, tmp_path):
    said = gdb(HOST.build(NULL_BOX, tmp_path / "out", "-g"), f"break {place}", "run 5")
    assert re.search(r"Breakpoint 1, get \(\) at .*:6\n6\t  %value = obj.load", said)


def can_sample():
    command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", os.devnull, "true"]
    return shutil.which("perf") and subprocess.run(command, capture_output=True).returncode == 0


def test_perf_charges_samples_to_lines(tmp_path):
    if not can_sample():
        pytest.skip("needs perf, and leave to use it")
    (source := tmp_path / "spin.mlir").write_text("""func.func private @mix(%x: i64) -> i64 {
      %c = arith.constant 6364136223846793005 : i64
      %a = arith.muli %x, %x : i64 %b = arith.muli %a, %c : i64 %y = arith.addi %b, %c : i64
      func.return %y : i64
    }
    func.func @main(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %last = scf.for %i = %one to %n step %one iter_args(%x = %n) -> (i64) : i64 {
        %y = func.call @mix(%x) : (i64) -> i64
        scf.yield %y : i64
      }
      func.return %last : i64
    }""")
    program, data = HOST.build(source, tmp_path / "spin", "-g"), tmp_path / "perf.data"
    output_of("perf", "record", "-N", "-e", "cpu-clock:u", "-o", data, program, "200000000")
    report = output_of("perf", "report", "-i", data, "--stdio", "-d", "spin", "--sort", "srcline")
    assert re.search(r"% +spin\.mlir:3\b", report)
