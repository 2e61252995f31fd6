"""What the API's tests share."""

import subprocess
import sys
import textwrap
from pathlib import Path

from native.programs import parse

from xdsl_escape import api

BOXES = """
obj.class @Box { obj.field @value : i64 }
obj.global @kept : !obj.ref
func.func @box(%value: i64) -> !obj.ref {
  %box = obj.materialize @Box(%value : i64)
  func.return %box : !obj.ref
}
func.func @unbox(%box: !obj.ref) -> i64 {
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
func.func @keep(%box: !obj.ref) {
  obj.store_global %box, @kept : !obj.ref
  func.return
}
func.func @fetch() -> !obj.ref {
  %box = obj.load_global @kept : !obj.ref
  func.return %box : !obj.ref
}
obj.global @litter : !obj.ref
func.func @churn(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %junk = arith.constant -1 : i64
  scf.for %i = %c0 to %n step %c1 {
    %box = obj.materialize @Box(%junk : i64)
    func.call @drop(%box) : (!obj.ref) -> ()
  }
  func.return
}
func.func private @drop(%box: !obj.ref) attributes {no_inline} {
  obj.store_global %box, @litter : !obj.ref
  func.return
}
func.func @last_dropped() -> !obj.ref {
  %box = obj.load_global @litter : !obj.ref
  func.return %box : !obj.ref
}
"""

ARRAYS = """func.func @array(%n: index) -> !obj.ref {
  %array = obj.alloc_array %n : i8
  func.return %array : !obj.ref
}"""

MANY = 1_000_000
"""Enough boxes for several collections, which would reuse a box that they did not see."""


def jit(text, **options):
    return api.jit(parse(text), **options)


def in_new_python(script):
    """What it prints. It can import these helpers."""
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
