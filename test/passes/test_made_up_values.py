"""The values that a pass makes up are valid, can be printed, and need no `ub` dialect."""

import pytest
from xdsl.parser import Parser

from xdsl_escape import api, interpreter
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.universe import UNIVERSE

UNSET = """
func.func @f(%set: i1, %x: TYPE) -> TYPE {
  %cell = memref.alloca() : memref<TYPE>
  scf.if %set {
    memref.store %x, %cell[] : memref<TYPE>
  }
  %found = memref.load %cell[] : memref<TYPE>
  func.return %found : TYPE
}
"""

FRESH_FIELD = """
obj.class @Box { obj.field @v : TYPE }
func.func @main() -> TYPE {
  %box = obj.alloc @Box
  %v = obj.load %box[@Box::@v] : TYPE
  func.return %v : TYPE
}
"""

# A throw leaves the buffer of @grab undefined, and %scratch may or may not fit a slot.
THROWING = """
obj.class @Error {}
func.func private @grab(%n: index) -> memref<?xindex> {
  %c0 = arith.constant 0 : index
  %ok = arith.cmpi ne, %n, %c0 : index
  obj.guard %ok else {
    %error = obj.alloc @Error
    obj.throw %error
  }
  %buffer = memref.alloc(%n) : memref<?xindex>
  memref.store %n, %buffer[%c0] : memref<?xindex>
  func.return %buffer : memref<?xindex>
}
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %found, %thrown = obj.catch -> index {
    %buffer = func.call @grab(%n) : (index) -> memref<?xindex>
    %scratch = memref.alloc(%n) : memref<?xindex>
    "memref.copy"(%buffer, %scratch) : (memref<?xindex>, memref<?xindex>) -> ()
    %first = memref.load %scratch[%c0] : memref<?xindex>
    memref.dealloc %buffer : memref<?xindex>
    memref.dealloc %scratch : memref<?xindex>
    obj.exit %first : index
  }
  func.return %found : index
}
"""


def after(pipeline, text):
    """Returns the module as the next tool would read it."""
    api.optimize(module := Parser(new_context(), text).parse_module(), pipeline)
    (read := Parser(new_context(), str(module)).parse_module()).verify()
    return read


@pytest.mark.parametrize("name", sorted(UNIVERSE.all_passes.keys() - {"convert-obj-to-llvm"}))
def test_no_pass_adds_poison(name):
    module = after(name, THROWING)
    assert "ub.poison" not in str(module)
    for n in (0, 3, 500):
        assert interpreter.run(module, "main", [n]).results == (n,)


@pytest.mark.parametrize("type", ["ui8", "si32", "bf16", "f80", "f128"])
@pytest.mark.parametrize("pipeline", ["obj-optimize", "obj-partial-sroa", "obj-forward"])
def test_a_zero_that_has_no_constant_is_a_cast(pipeline, type):
    for text in (UNSET, FRESH_FIELD):
        printed = str(after(pipeline, text.replace("TYPE", type)))
        assert "load" not in printed
        assert "ub." not in printed


def test_a_cast_keeps_the_value():
    text = """
    obj.constant immutable @table = [VALUE] : TYPE
    func.func @main() -> TYPE {
      %c0 = arith.constant 0 : index
      %table = obj.get_constant @table
      %v = obj.load_element %table[%c0] : TYPE
      func.return %v : TYPE
    }
    """
    for source, type, value in ((FRESH_FIELD, "ui8", 0), (text, "ui8", 200), (text, "si8", -3)):
        module = after("obj-optimize", source.replace("TYPE", type).replace("VALUE", str(value)))
        assert "obj.load" not in str(module)
        assert interpreter.run(module, "main", []).results == (value,)


def test_a_back_end_with_no_cast_keeps_the_variable():
    for text in (UNSET, FRESH_FIELD):
        printed = str(after("obj-optimize{takes=input,branch-values}", text.replace("TYPE", "ui8")))
        assert "load" in printed
        assert "cast" not in printed


@pytest.mark.parametrize("element", ["ui8", "i128", "f80"])
def test_a_vector_with_no_constant_stays_poison(element):
    text = UNSET.replace("TYPE", f"vector<2x{element}>")
    assert "ub.poison" in str(after("obj-optimize", text))
