"""What LLVM is told of cells that cannot overlap, and where it must not be."""

import re

import pytest
from xdsl.context import Context

from native.programs import parse
from xdsl_escape.cli import main
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass

CLASSES = """obj.class @Base { obj.field @x : i64 obj.field @y : i64 }
obj.class @Derived extends @Base {}
obj.class @Other { obj.field @x : i64 }
obj.global @g : i64
func.func private @use(!obj.ref) attributes {obj.no_capture = array<i64: 0>}
"""

READS = {
    "field": "obj.load %a[@Base::@x] : i64",
    "element": "obj.load_element %a[%i] : i64",
    "length": "obj.length %a",
}
WRITES = {
    "field": "obj.store %n, %b[@Base::@x] : i64",
    "element": "obj.store_element %n, %b[%j] : i64",
    "next field": "obj.store %n, %b[@Base::@y] : i64",
    "field of another class": "obj.store %n, %b[@Other::@x] : i64",
    "element of another type": "obj.store_element %f, %b[%j] : f64",
    "global": "obj.store_global %n, @g : i64",
}


@pytest.mark.parametrize("read", READS)
def test_only_a_write_of_the_same_kind_makes_llvm_read_again(tmp_path, read):
    type = "index" if read == "length" else "i64"
    functions = [
        f"""func.func @f{number}(%a: !obj.ref, %b: !obj.ref, %i: index, %j: index, %n: i64, %f: f64)
            -> {type} {{
          %before = {READS[read]}
          {write}
          %after = {READS[read]}
          %change = arith.subi %after, %before : {type}
          func.return %change : {type}
        }}"""
        for number, write in enumerate(WRITES.values())
    ]
    (source := tmp_path / "in.mlir").write_text(CLASSES + "\n".join(functions))
    assert main(["build", str(source), "-p", "", "--emit", "llvm", "-o", str(tmp_path / "ir")]) == 0
    text = (tmp_path / "ir").read_text()
    for number, write in enumerate(WRITES):
        body = text.partition(f" @f{number}(")[2].partition("\n}")[0]
        assert ("ret i64 0" in body) == (write != read), write


def named_cells(first, second):
    module = parse(f"""{CLASSES}
    func.func @main(%a: !obj.ref, %i: index, %n: i64) {{
      %c2 = arith.constant 2 : index
      %first = {first}
      func.call @use(%first) : (!obj.ref) -> ()
      %second = {second}
      func.call @use(%second) : (!obj.ref) -> ()
      obj.store %n, %a[@Base::@x] : i64
      obj.store %n, %a[@Other::@x] : i64
      obj.store_element %n, %a[%i] : i64
      func.return
    }}""")
    ConvertObjToLLVMPass().apply(Context(), module)
    return set(re.findall(r'obj_cell = "(.*?)"', str(module))) - {"type id", "length"}


@pytest.mark.parametrize(
    ("second", "named"),
    [
        ("obj.alloc stack @Derived", {"Base::x", "Other::x", "i64 element"}),
        ("obj.alloc @Other", {"Base::x", "Other::x", "i64 element"}),
        ("obj.alloc stack @Other", {"i64 element"}),
        ("obj.alloc_array stack %c2 : i64", {"Other::x"}),
        ("obj.copy stack %a", set()),
    ],
)
def test_types_that_take_turns_in_a_slot_have_no_name(second, named):
    assert named_cells("obj.alloc stack @Derived", second) == named
