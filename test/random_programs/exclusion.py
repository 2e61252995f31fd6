"""Mutual exclusion, as far as one thread can show it.

Another thread can wait for any object that a global reaches. So each time the program lets go of
such an object's lock, the optimised program must too.
"""

from contextlib import suppress
from functools import partial
from io import BytesIO

from xdsl_escape import interpreter
from xdsl_escape.checking._publications import Publications
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.interpreter.values import ProgramFailed


def shared_releases(module, argument):
    """For each such release, how much had been printed."""
    machine, releases = Machine(module, BytesIO()), []
    watching = partial(_Watching, releases=releases)
    with suppress(ProgramFailed):
        interpreter.call(machine, machine.symbols["main"], [argument], watching)
    return releases


class _Watching(Translator):
    def __init__(self, function, machine, releases):
        super().__init__(function, machine)
        self._releases = releases

    def step(self, op):
        step, machine = super().step(op), self.machine
        if not isinstance(op, obj.UnlockOp):
            return step
        source = self.register_of(op.object)

        def watched(registers):
            step(registers)
            monitor = registers[source]
            if not monitor.lock_depth and monitor in Publications().reach(machine.globals.values()):
                self._releases.append(machine.output.tell())

        return watched
