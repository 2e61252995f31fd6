"""`xdsl_escape_user_alloc` takes the place of our allocator, wherever a program runs."""

import subprocess

import pytest

from native.programs import INPUTS, each_collector, failure, needs_cc, parse, run
from xdsl_escape import api
from xdsl_escape.cli import main

pytestmark = needs_cc

ALLOCATING = """obj.class @Holder { obj.field @array : !obj.ref }
obj.global @kept : !obj.ref
func.func private @keep(%object: !obj.ref) -> !obj.ref attributes {no_inline} {
  %old = obj.load_global @kept : !obj.ref
  obj.store_global %object, @kept : !obj.ref
  func.return %old : !obj.ref
}
func.func @main(%length: index) -> index {
  %array = obj.alloc_array %length : i64
  %holder = obj.materialize @Holder(%array : !obj.ref)
  %none = func.call @keep(%holder) : (!obj.ref) -> !obj.ref
  %same = func.call @keep(%none) : (!obj.ref) -> !obj.ref
  %found = obj.load %same[@Holder::@array] : !obj.ref
  %result = obj.length %found
  func.return %result : index
}"""

REPORTING = (
    ALLOCATING.replace("func.func @main", "func.func private @allocate")
    + """
func.func private @bytes_given(i32) -> i64
func.func @main(%length: index) -> (index, i64, i64) {
  %result = func.call @allocate(%length) : (index) -> index
  %no = arith.constant 0 : i32
  %yes = arith.constant 1 : i32
  %plain = func.call @bytes_given(%no) : (i32) -> i64
  %scanned = func.call @bytes_given(%yes) : (i32) -> i64
  func.return %result, %plain, %scanned : index, i64, i64
}"""
)

TOO_LONG = 200_000
"""For the user's allocator, and not for ours."""


def compiled(folder, kind):
    path = folder / {"-shared": "allocator.so", "-c": "allocator.o"}[kind]
    subprocess.run(["cc", kind, "-fPIC", "-o", path, INPUTS / "allocator.c"], check=True)
    return str(path)


@each_collector
def test_run(gc, tmp_path):
    options = {"gc": gc, "libraries": [compiled(tmp_path, "-shared")]}
    assert run(REPORTING, arguments=[10], **options).results == (10, 96, 16)
    assert "out of memory" in failure(ALLOCATING, arguments=[TOO_LONG], **options)


@each_collector
def test_jit(gc, tmp_path):
    with api.jit(parse(REPORTING), gc=gc, libraries=[compiled(tmp_path, "-shared")]) as program:
        with pytest.raises(api.Error, match="out of memory"):
            program["main"](TOO_LONG)
        assert program["main"](10) == (10, 96, 16)
        assert api.jit(parse(ALLOCATING), gc=gc)["main"](TOO_LONG) == TOO_LONG


@each_collector
@pytest.mark.parametrize("kind", ["-shared", "-c"])
def test_build(gc, kind, tmp_path):
    source, program = tmp_path / "program.mlir", tmp_path / "program"
    source.write_text(ALLOCATING)
    options = ["-p", "", "--gc", gc, "--link", compiled(tmp_path, kind), "-o", str(program)]
    assert main(["build", str(source), *options]) == 0
    assert subprocess.check_output([program, "10"]) == b"10\n"
    refused = subprocess.run([program, str(TOO_LONG)], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "out of memory: cannot allocate 1600016 bytes" in refused.stderr


@each_collector
def test_jit_takes_nothing_that_another_program_left_on_a_free_list(gc, tmp_path):
    assert api.jit(parse(ALLOCATING), gc=gc)["main"](10) == 10
    with api.jit(parse(REPORTING), gc=gc, libraries=[compiled(tmp_path, "-shared")]) as program:
        assert program["main"](10) == (10, 96, 16)
