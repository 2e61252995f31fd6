"""Both engines run `linalg` and `affine` as they are."""

from functools import reduce

import pytest

from native.programs import failure, interpret, read, run
from xdsl_escape.support.errors import UserError


def checksum(*cells):
    return reduce(lambda old, cell: 3 * old + cell, cells)


@pytest.mark.parametrize("engine", [interpret, run])
def test_the_results_are_as_worked_out(engine):
    assert [*map(int, engine(read("loop_nests.mlir")).output.split())] == [
        checksum(0, 1, 2, 3, 4, 5),
        checksum(0, 3, 1, 4, 2, 5),
        checksum(6, 15, 15, 51),
        checksum(4, 6, 8, 4, 6, 8),
        1 + 4 + 8,
        checksum(4, 8, 15, 51),
        checksum(0, 3, 1, 1, 1, 1),
    ]


def test_tensors_are_refused_with_a_position():
    text = """func.func @main() {
      %t = arith.constant dense<1> : tensor<2xi64>
      %r = linalg.copy ins(%t : tensor<2xi64>) outs(%t : tensor<2xi64>) -> tensor<2xi64>
      func.return
    }"""
    assert "test.mlir:3:7: error: cannot lower linalg.copy: it works on tensors" in failure(text)


def test_the_interpreter_finds_operands_that_do_not_agree():
    text = """func.func @main(%n: index) {
      %c2 = arith.constant 2 : index
      %a = memref.alloc(%n) : memref<?xi64>
      %b = memref.alloc(%c2) : memref<?xi64>
      linalg.copy ins(%a : memref<?xi64>) outs(%b : memref<?xi64>)
      func.return
    }"""
    interpret(text, arguments=[2])
    with pytest.raises(UserError, match="index 2 is out of range for length 2"):
        interpret(text, arguments=[3])
