"""Counts the buffers that a run leaves unfreed."""

from collections import Counter
from io import BytesIO

from xdsl.dialects import bufferization, memref

from xdsl_escape import interpreter
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator

_CHANGES = {memref.AllocOp: 1, bufferization.CloneOp: 1, memref.DeallocOp: -1}


def unfreed_buffers(module, argument):
    runs = Counter()

    class Counting(Translator):
        def step(self, op):
            step = super().step(op)

            def counted(registers):
                runs[type(op)] += 1
                step(registers)

            return counted if type(op) in _CHANGES else step

    machine = Machine(module, BytesIO())
    interpreter.call(machine, machine.symbols["main"], [argument], Counting)
    return sum(_CHANGES[kind] * count for kind, count in runs.items())
