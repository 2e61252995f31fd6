"""The taint analysis finds each kind of flow, and not its nearest neighbour that is none."""

import ast
from pathlib import Path

import pytest
from native.programs import parse
from taint import __main__ as taint

import xdsl_escape.analysis.escape

PRELUDE = """
func.func private @source() -> i64 attributes {taint.source}
func.func private @sink(i64) attributes {taint.sink}
func.func private @send(!obj.ref) attributes {taint.sink}
func.func private @log(%box: !obj.ref) attributes {taint.sink} { func.return }
func.func private @clean(%x: i64) -> i64 attributes {taint.sanitiser} { func.return %x : i64 }
func.func private @unknown(i64) -> i64
func.func private @receive() -> !obj.ref attributes {taint.source}
func.func private @read_into(!obj.ref) attributes {taint.source}
func.func private @set(!obj.ref, i64)
obj.class @Box {
  obj.field @value : i64
  obj.field @other : i64
  obj.field @next : !obj.ref
  obj.method "get" = @get
}
obj.class @Blind extends @Box { obj.method "get" = @blind }
obj.global @number : i64
obj.global @spare : i64
obj.global @object : !obj.ref
func.func private @get(%box: !obj.ref) -> i64 {
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
func.func private @blind(%box: !obj.ref) -> i64 {
  %zero = arith.constant 0 : i64
  func.return %zero : i64
}
func.func private @put_next(%box: !obj.ref, %x: i64) {
  %next = obj.load %box[@Box::@next] : !obj.ref
  obj.store %x, %next[@Box::@value] : i64
  func.return
}
func.func private @hang(%box: !obj.ref, %x: i64) {
  %next = obj.alloc @Box
  obj.store %x, %next[@Box::@value] : i64
  obj.store %next, %box[@Box::@next] : !obj.ref
  func.return
}
func.func private @from_global() -> i64 {
  %box = obj.load_global @object : !obj.ref
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
"""

PUT = "obj.store %s, %a[@Box::@value] : i64\n"
THROW = """func.func private @fail(%box: !obj.ref) { obj.throw %box }
func.func private @relay(%box: !obj.ref) {
  func.call @fail(%box) : (!obj.ref) -> ()
  func.return
}"""
BUFFERS = "%x = memref.alloc() : memref<1xi64>\n%y = memref.alloc() : memref<1xi64>\n"
FILLED = BUFFERS + "memref.store %s, %x[%c0] : memref<1xi64>\n"
LOAD = "\n%t = memref.load %y[%c0] : memref<1xi64>"
KERNEL = """linalg.generic
{{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
outs(%y : memref<1xi64>) {{
^body(%cell: i64):
"""
ADD = '"memref.atomic_rmw"(%s, %s, %%c0) <{{kind = 1 : i64}}> : (i64, memref<1xi64>, index) -> i64'

# Each has a text with a hole, what fills it for a flow into %t, and what fills it for none.
CASES = {
    "arithmetic": ("%t = arith.addi %zero, {} : i64", "%s", "%zero"),
    "a sanitiser": ("%t = func.call @{}(%s) : (i64) -> i64", "unknown", "clean"),
    "a field": (PUT + "%t = obj.load %a[@Box::@{}] : i64", "value", "other"),
    "an object": (PUT + "%t = func.call @get({}) : (!obj.ref) -> i64", "%a", "%b"),
    "a first value": (
        "%c = obj.materialize @Box(%s, %zero, %b : i64, i64, !obj.ref)\n"
        "%t = obj.load %c[@Box::@{}] : i64",
        "value",
        "other",
    ),
    "a method": (
        "%c = obj.alloc @{}\nobj.store %s, %c[@Box::@value] : i64\n"
        '%t = obj.invoke "get"(%c) : (!obj.ref) -> i64',
        "Box",
        "Blind",
    ),
    "a store in a callee": (
        "obj.store %b, %a[@Box::@next] : !obj.ref\n%c = obj.alloc @Box\n"
        "func.call @put_next(%a, %s) : (!obj.ref, i64) -> ()\n"
        "%t = obj.load {}[@Box::@value] : i64",
        "%b",
        "%c",
    ),
    "a callee's object": (
        "func.call @hang(%a, %s) : (!obj.ref, i64) -> ()\n"
        "%c = obj.load %a[@Box::@next] : !obj.ref\n%t = obj.load {}[@Box::@value] : i64",
        "%c",
        "%a",
    ),
    "a global": (
        "obj.store_global %s, @number : i64\n%t = obj.load_global @{} : i64",
        "number",
        "spare",
    ),
    "a published object": (
        PUT + "obj.store_global {}, @object : !obj.ref\n%t = func.call @from_global() : () -> i64",
        "%a",
        "%b",
    ),
    "a copy": (PUT + "%c = obj.copy {}\n%t = obj.load %c[@Box::@value] : i64", "%a", "%b"),
    "copied elements": (
        "%x = obj.materialize_array [%s] : i64\n%y = obj.materialize_array [%zero] : i64\n"
        "%z = obj.alloc_array %c1 : i64\nobj.copy_elements {}[%c0], %z[%c0], %c1 : i64\n"
        "%t = obj.load_element %z[%c0] : i64",
        "%x",
        "%y",
    ),
    "a source's elements": (
        "%x = func.call @receive() : () -> !obj.ref\n%y = obj.materialize_array [%zero] : i64\n"
        "%z = obj.alloc_array %c1 : i64\nobj.copy_elements {}[%c0], %z[%c0], %c1 : i64\n"
        "%t = obj.load_element %z[%c0] : i64",
        "%x",
        "%y",
    ),
    "what a source fills": (
        "func.call @read_into({}) : (!obj.ref) -> ()\n%t = func.call @get(%a) : (!obj.ref) -> i64",
        "%a",
        "%b",
    ),
    "what a declared function fills": (
        "func.call @set(%a, {}) : (!obj.ref, i64) -> ()\n%t = obj.load %a[@Box::@value] : i64",
        "%s",
        "%zero",
    ),
    "a buffer": (
        "%x = memref.alloc() : memref<1xi64>\n%y = memref.alloc() : memref<1xi64>\n"
        "memref.store %s, %x[%c0] : memref<1xi64>\n%t = memref.load {}[%c0] : memref<1xi64>",
        "%x",
        "%y",
    ),
    "a fill": (
        BUFFERS + "linalg.fill ins({} : i64) outs(%y : memref<1xi64>)" + LOAD,
        "%s",
        "%zero",
    ),
    "a kernel": (
        BUFFERS + KERNEL + "%sum = arith.addi %cell, {} : i64\nlinalg.yield %sum : i64\n}}" + LOAD,
        "%s",
        "%zero",
    ),
    "an atomic store": (BUFFERS + "%old = " + ADD % ("{}", "%y") + LOAD, "%s", "%zero"),
    "an atomic load": (FILLED + "%t = " + ADD % ("%zero", "{}"), "%x", "%y"),
    "a loop": (
        "%p, %q = scf.for %i = %c0 to %c1 step %c1 iter_args(%m = %s, %n = %zero)\n"
        "-> (i64, i64) {{\nscf.yield %m, %n : i64, i64\n}}\n%t = arith.addi {}, %zero : i64",
        "%p",
        "%q",
    ),
    "an exception": (
        PUT + "%e = obj.catch {{\nfunc.call @relay({}) : (!obj.ref) -> ()\nobj.exit\n}}\n"
        "%t = obj.load %e[@Box::@value] : i64",
        "%a",
        "%b",
    ),
}


def count(body):
    text = f"""{PRELUDE} {THROW if "@relay" in body else ""}
    func.func @main() {{
      %zero = arith.constant 0 : i64
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %s = func.call @source() : () -> i64
      %a = obj.alloc @Box
      %b = obj.alloc @Box
      {body}
      func.return
    }}"""
    # A function that nothing names counts as an entry.
    unused = [name for name in ("put_next", "hang", "from_global") if name not in body]
    module = parse(text)
    for op in list(module.ops):
        if op.sym_name.data in unused:
            op.detach()
    return len(list(taint.flows(module)))


@pytest.mark.parametrize("name", CASES)
def test_a_flow_is_found_and_its_neighbour_is_not(name):
    text, *fillings = CASES[name]
    sink = "\nfunc.call @sink(%t) : (i64) -> ()"
    assert [count(text.format(filling) + sink) for filling in fillings] == [1, 0]


def test_a_counter_comes_from_the_start_of_its_loop_and_not_from_the_end():
    text = "scf.for %i = {} to {} step %zero : i64 {{ func.call @sink(%i) : (i64) -> () }}"
    assert [count(text.format(*ends)) for ends in (("%s", "%zero"), ("%zero", "%s"))] == [1, 0]


def test_the_body_of_a_kernel_is_given_the_cells_of_its_buffers():
    text = BUFFERS + "memref.store %s, {}[%c0] : memref<1xi64>\n" + KERNEL
    text += "func.call @sink(%cell) : (i64) -> ()\nlinalg.yield %cell : i64\n}}"
    assert [count(text.format(buffer)) for buffer in ("%y", "%x")] == [1, 0]


@pytest.mark.parametrize("sink", ["send", "log"])
def test_a_sink_sees_into_the_objects_that_it_is_given(sink):
    text = PUT + "obj.store %a, %b[@Box::@next] : !obj.ref\n%c = obj.alloc @Box\n"
    text += f"func.call @{sink}({{}}) : (!obj.ref) -> ()"
    assert [count(text.format(given)) for given in ("%b", "%c")] == [1, 0]


def test_the_sample_has_one_flow(capsys):
    assert taint.main(Path(taint.__file__).with_name("shop.mlir")) == 1
    assert capsys.readouterr().out == "@read_input in @main reaches @run_query in @search\n"


def test_it_imports_only_public_names():
    tree = ast.parse(Path(taint.__file__).read_text(encoding="utf-8"))
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    ours = {(n.module, a.name) for n in imports for a in n.names if "xdsl_escape" in n.module}
    assert ours == {("xdsl_escape.analysis.escape", "ValueFlow"), ("xdsl_escape.dialects", "obj")}
    assert "ValueFlow" in xdsl_escape.analysis.escape.__all__
