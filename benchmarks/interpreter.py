"""Measures the interpreter in ops per second of CPU time: `python benchmarks/interpreter.py`.

Each kernel is a loop whose ops all run once per iteration, so they can be counted from the IR.
Constants sit outside the loop and don't count. Parsing is not timed, and translation is.
"""

import time

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser

from xdsl_escape import interpreter
from xdsl_escape.api.pipeline import new_context

ITERATIONS = 100_000
REPEATS = 5

PROGRAM = """
obj.class @Point {
  obj.field @x : index
  obj.field @y : index
}
func.func @add(%a: index, %b: index) -> index {
  %sum = arith.addi %a, %b : index
  func.return %sum : index
}
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %buffer = memref.alloca() : memref<8xindex>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%old = %c0) -> (index) {
    KERNEL
    scf.yield %new : index
  }
  func.return %total : index
}
"""

KERNELS = {
    "arithmetic": """
        %product = arith.muli %old, %c7 : index
        %mixed = arith.xori %product, %i : index
        %less = arith.cmpi slt, %mixed, %old : index
        %chosen = arith.select %less, %mixed, %i : index
        %new = arith.addi %chosen, %c1 : index""",
    "objects": """
        %point = obj.alloc @Point
        obj.store %old, %point[@Point::@x] : index
        obj.store %i, %point[@Point::@y] : index
        %x = obj.load %point[@Point::@x] : index
        %y = obj.load %point[@Point::@y] : index
        %new = arith.addi %x, %y : index""",
    "buffers": """
        %cell = arith.andi %i, %c7 : index
        memref.store %old, %buffer[%cell] : memref<8xindex>
        %loaded = memref.load %buffer[%cell] : memref<8xindex>
        %new = arith.addi %loaded, %i : index""",
    "calls": """
        %new = func.call @add(%old, %i) : (index, index) -> index""",
}


def ops_per_iteration(module: ModuleOp) -> int:
    (loop,) = (op for op in module.walk() if isinstance(op, scf.ForOp))
    callee = next(op for op in module.ops if isinstance(op, func.FuncOp))
    calls = sum(isinstance(op, func.CallOp) for op in loop.body.ops)
    return len(loop.body.ops) + calls * len(callee.body.ops)


def seconds(module: ModuleOp) -> float:
    start = time.process_time()
    interpreter.run(module, "main", [ITERATIONS])
    return time.process_time() - start


def main() -> None:
    for name, kernel in KERNELS.items():
        module = Parser(new_context(), PROGRAM.replace("KERNEL", kernel)).parse_module()
        best = min(seconds(module) for _ in range(REPEATS))
        print(f"{name:<12}{ITERATIONS * ops_per_iteration(module) / best:>12,.0f} ops/s")


if __name__ == "__main__":
    main()
