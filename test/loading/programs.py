"""What the tests of loading share."""

import contextlib
import tempfile
from pathlib import Path

from xdsl_escape import api
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli._reader import read_module

SHAPES = """
obj.interface @Marked
obj.class @Box { obj.field @value : i64 }
obj.class @Sink { obj.method "take" = @peek }
obj.global @sink : !obj.ref
obj.global @kept : !obj.ref
func.func private @poll()
func.func private @peek(%self: !obj.ref, %box: !obj.ref) -> i64 {
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
func.func @start() {
  %sink = obj.alloc @Sink
  obj.store_global %sink, @sink : !obj.ref
  func.return
}
func.func @get_kept() -> !obj.ref {
  %kept = obj.load_global @kept : !obj.ref
  func.return %kept : !obj.ref
}
func.func @unbox(%box: !obj.ref) -> i64 {
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
"""

TAKE = """
  %sink = obj.load_global @sink : !obj.ref
  %taken = obj.invoke "take"(%sink, %box) : (!obj.ref, !obj.ref) -> i64
"""


def plugin(body="", name="Plugin", base="Sink"):
    """A module with a subclass whose method runs the body and gives 100, and its installer."""
    return f"""
    obj.class @{name} extends @{base} {{
      obj.field @own : i64
      obj.method "take" = @take
    }}
    func.func private @take(%self: !obj.ref, %box: !obj.ref) -> i64 {{
      {body}
      %c100 = arith.constant 100 : i64
      func.return %c100 : i64
    }}
    {installer(name)}"""


def installer(name):
    return f"""func.func @install.{name}() {{
      %sink = obj.alloc @{name}
      obj.store_global %sink, @sink : !obj.ref
      func.return
    }}"""


KEEP = "obj.store_global %box, @kept : !obj.ref"


def read(text, name="test.mlir"):
    """A module with positions. It is not verified, as it may name what another one defines."""
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        Path(name).write_text(text, encoding="utf-8")
        return read_module(new_context(), name)


class Host:
    """A program on `SHAPES`, each of whose calls of `@poll` does the next of `self.turns`."""

    def __init__(self, text="", **options):
        self.turns, self.recompiled = [], {}
        externals = {"poll": self._poll, **options.pop("externals", {})}
        module = read(SHAPES + text, "host.mlir")
        self.program = api.jit(module, externals=externals, count=True, loadable=True, **options)
        self.program["start"]()

    def __getitem__(self, name):
        return self.program[name]

    def load(self, text, install=None):
        self.recompiled = dict(self.program.load(read(text, "plugin.mlir")))
        if install is not None:
            self.program[f"install.{install}"]()

    def load_at_poll(self, number, text, install="Plugin"):
        self.turns += [None] * (number - 1) + [lambda: self.load(text, install)]

    def count(self, counter="heap_allocations"):
        return self.program.counters()[counter]

    def _poll(self):
        if self.turns and (turn := self.turns.pop(0)):
            turn()
