"""The Python API of the dialect: builders, class queries and symbol lookup."""

import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Block, Region
from xdsl.parser import Parser
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.api.pipeline import new_context
from xdsl_escape.dialects import obj

EVERY_OP = """
obj.class @Shape {
  obj.field @id : i64
  obj.method "area" = @area
}
obj.class @Circle extends @Shape {}
obj.global @seed : i64 = 42
func.func private @area(!obj.ref) -> f64
func.func @f(%x: i64, %i: index, %j: index, %n: index, %ok: i1) {
  %zone = obj.zone_open
  %p = obj.alloc @Circle
  %q = obj.materialize stack @Circle(%x : i64)
  %a = obj.alloc_array zone(%zone) %n : i64
  %b = obj.materialize_array [%x, %x] : i64
  %copy = obj.copy zone(%zone) %p
  obj.store %x, %p[@Shape::@id] : i64
  %id = obj.load %p[@Shape::@id] : i64
  obj.store_element %x, %a[%i] : i64
  %element = obj.load_element %a[%i] : i64
  %length = obj.length %a
  obj.copy_elements %a[%i], %b[%j], %n : i64
  obj.store_global %x, @seed : i64
  %seed = obj.load_global @seed : i64
  %nil = obj.null
  %same = obj.same %p, %q
  %is = obj.instance_of %p, @Shape
  %exactly = obj.instance_of exact %p, @Circle
  %array = obj.is_array %a : i64
  %area = obj.invoke "area"(%p) : (!obj.ref) -> f64
  obj.lock %p
  obj.unlock %p
  obj.zone_release %zone
  obj.zone_close %zone
  obj.lifetime_end %q
  %moved = obj.heapify %q
  %again = obj.reuse %p as @Circle
  %shorter = obj.reuse_array %b, %n : i64
  obj.audit %x, %x : i64
  obj.note_throw
  obj.check %p
  obj.check %p is [@Shape], "no shape"
  obj.require %ok, "index {} of {}"(%i, %n)
  obj.guard %ok else { obj.exit }
  %result = obj.scope -> i64 {
    obj.cold
    obj.exit %x : i64
  }
  func.return
}"""


def test_the_builders_agree_with_the_syntax():
    field = obj.FieldOp("id", i64)
    shape = obj.ClassOp("Shape", [field, obj.MethodOp("area", "area")])
    function = func.FuncOp("f", ([i64, IndexType(), IndexType(), IndexType(), i1], []))
    with ImplicitBuilder(function.body) as (x, i, j, n, ok):
        zone = obj.ZoneOpenOp().result
        p = obj.AllocOp("Circle").result
        q = obj.MaterializeOp("Circle", [x], placement="stack").result
        a = obj.AllocArrayOp(n, i64, placement=zone).result
        b = obj.MaterializeArrayOp([x, x], i64).result
        obj.CopyOp(p, placement=zone)
        obj.StoreOp(x, p, field.symbol)
        obj.LoadOp(p, field.symbol, i64)
        obj.StoreElementOp(x, a, i)
        obj.LoadElementOp(a, i, i64)
        obj.LengthOp(a)
        obj.CopyElementsOp(a, i, b, j, n, i64)
        obj.StoreGlobalOp(x, "seed")
        obj.LoadGlobalOp("seed", i64)
        obj.NullOp()
        obj.SameOp(p, q)
        obj.InstanceOfOp(p, shape.symbol)
        obj.InstanceOfOp(p, "Circle", exact=True)
        obj.IsArrayOp(a, i64)
        obj.InvokeOp("area", [p], [f64])
        obj.LockOp(p)
        obj.UnlockOp(p)
        obj.ZoneReleaseOp(zone)
        obj.ZoneCloseOp(zone)
        obj.LifetimeEndOp(q)
        obj.HeapifyOp(q)
        obj.ReuseOp(p, SymbolRefAttr("Circle"))
        obj.ReuseArrayOp(b, n, i64)
        obj.AuditOp(x, x)
        obj.NoteThrowOp()
        obj.CheckOp(p)
        obj.CheckOp(p, [shape.symbol], "no shape")
        obj.RequireOp(ok, "index {} of {}", [i, n])
        with ImplicitBuilder(obj.GuardOp(ok, Region(Block())).body):
            obj.ExitOp()
        with ImplicitBuilder(obj.ScopeOp([i64], Region(Block())).body):
            obj.ColdOp()
            obj.ExitOp(x)
        func.ReturnOp()
    module = ModuleOp(
        [
            shape,
            obj.ClassOp("Circle", extends="Shape"),
            obj.GlobalOp("seed", i64, IntegerAttr(42, i64)),
            func.FuncOp.external("area", [obj.ref], [f64]),
            function,
        ]
    )
    module.verify()
    assert module.is_structurally_equivalent(Parser(new_context(), EVERY_OP).parse_module())
    assert {type(op) for op in module.walk()} >= set(obj.Obj.operations)


@pytest.mark.parametrize("placement", ["heap", "stack", obj.ZoneOpenOp().result])
def test_placement_reads_back(placement):
    assert obj.AllocOp("Box", placement=placement).placement == placement


def test_a_misspelt_placement_is_refused():
    with pytest.raises(ValueError, match="not 'stak'"):
        obj.AllocOp("Box", placement="stak")


def test_members_are_inherited():
    first, second = obj.FieldOp("v", i64), obj.FieldOp("v", f64)
    kept, overriding = obj.MethodOp("kept", "f"), obj.MethodOp("overridden", "g")
    base = obj.ClassOp("Base", [first, kept, obj.MethodOp("overridden", "f")])
    derived = obj.ClassOp("Derived", [second, overriding], extends="Base")
    ModuleOp([derived, base])
    assert derived.lineage() == [base, derived]
    assert derived.own_fields() == [second]
    assert derived.all_fields() == [first, second]
    assert derived.all_methods() == {"kept": kept, "overridden": overriding}


def test_lookup_follows_edits_to_the_module():
    old, new, alloc = obj.ClassOp("Box"), obj.ClassOp("Box"), obj.AllocOp("Box")
    ModuleOp([old, alloc])
    assert alloc.class_op() is old
    Rewriter.replace_op(old, new)
    assert alloc.class_op() is new
    new.sym_name = StringAttr("Renamed")
    with pytest.raises(VerifyException, match="unknown class @Box"):
        alloc.class_op()


def test_a_clone_has_its_own_symbols():
    module = ModuleOp([obj.ClassOp("Box"), obj.AllocOp("Box")])
    module.verify()
    box, alloc = module.clone().ops
    assert alloc.class_op() is box
