"""Counts the buffers that a run leaves unfreed."""

from collections import Counter
from io import BytesIO

from xdsl.dialects import memref

from xdsl_escape import interpreter
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator


def unfreed_buffers(module, argument):
    runs = Counter()

    class Counting(Translator):
        def step(self, op):
            step = super().step(op)

            def counted(registers):
                runs[type(op)] += 1
                step(registers)

            return counted if isinstance(op, memref.AllocOp | memref.DeallocOp) else step

    machine = Machine(module, BytesIO())
    interpreter.call(machine, machine.symbols["main"], [argument], Counting)
    return runs[memref.AllocOp] - runs[memref.DeallocOp]
