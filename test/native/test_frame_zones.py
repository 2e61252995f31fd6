"""A zone starts in its function's frame only if it cannot outlive that, and acts as any other."""

import pytest
from xdsl.context import Context
from xdsl.dialects import llvm

from native.programs import each_collector, each_level, interpret, needs_boehm, parse, run
from native.test_collector import HOLDERS, MEBIBYTE, bytes_added
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of

OPEN = "%zone = obj.zone_open"
CLOSE = "obj.zone_close %zone"


def lowered(body, others=""):
    module = parse(f"""obj.class @Holder {{ obj.field @zone : !obj.zone }}
    func.func private @unknown(!obj.zone)
    func.func private @fill(%zone: !obj.zone) {{
      %holder = obj.alloc zone(%zone) @Holder
      func.return
    }}
    func.func private @end(%zone: !obj.zone) {{
      {CLOSE}
      func.return
    }}
    func.func private @pass_on(%zone: !obj.zone) {{
      func.call @unknown(%zone) : (!obj.zone) -> ()
      func.return
    }}
    func.func @main(%c: i1) {{
      {body}
      func.return
    }}
    {others}""")
    ConvertObjToLLVMPass().apply(Context(), module)
    return str(module)


def passed_to(callee):
    return f"func.call @{callee}(%zone) : (!obj.zone) -> ()"


IN_FRAME = {
    "closed at once": f"{OPEN} {CLOSE}",
    "closed on both paths": f"{OPEN} scf.if %c {{ {CLOSE} }} else {{ {CLOSE} }}",
    "filled by a callee": f"{OPEN} {passed_to('fill')} {CLOSE}",
    "closed on each trip": f"cf.br ^loop ^loop: {OPEN} {CLOSE} cf.cond_br %c, ^loop, ^end ^end:",
}
NOT_IN_FRAME = {
    "never closed": OPEN,
    "closed on one path": f"{OPEN} scf.if %c {{ {CLOSE} }}",
    "left open by an exit": f"{OPEN} obj.guard %c else {{ obj.exit }} {CLOSE}",
    "closed after the loop": f"cf.br ^loop ^loop: {OPEN} cf.cond_br %c, ^loop, ^end ^end: {CLOSE}",
    "closed by a callee": f"{OPEN} scf.if %c {{ {passed_to('end')} }} else {{ {CLOSE} }}",
    "seen by unknown code": f"{OPEN} {passed_to('pass_on')} {CLOSE}",
    "stored": f"{OPEN} %h = obj.materialize zone(%zone) @Holder(%zone : !obj.zone) {CLOSE}",
    "passed to a block": f"{OPEN} cf.br ^b(%zone : !obj.zone) ^b(%z: !obj.zone): {CLOSE}",
    "in a recursion": f"{OPEN} scf.if %c {{ func.call @main(%c) : (i1) -> () }} {CLOSE}",
}


@pytest.mark.parametrize("case", [*IN_FRAME, *NOT_IN_FRAME])
def test_which_zones_start_in_the_frame(case):
    text = lowered((IN_FRAME | NOT_IN_FRAME)[case])
    assert ("frame_zone_open" in text) == (case in IN_FRAME)


def test_a_frame_holds_a_few_zones():
    body = " ".join(f"%z{n} = obj.zone_open obj.zone_close %z{n}" for n in range(20))
    assert lowered(body).count("llvm.call @xdsl_escape_frame_zone_open") == 8


def test_the_room_stays_out_of_a_recursion():
    recursion = """func.func @deep(%c: i1) {
      func.call @main(%c) : (i1) -> ()
      scf.if %c { func.call @deep(%c) : (i1) -> () }
      func.return
    }"""
    assert "no_inline" in lowered(f"{OPEN} {CLOSE}", recursion)
    assert "no_inline" not in lowered(f"{OPEN} {CLOSE}")


# Each trip fills a zone with arrays of one more element, after a call has dirtied the stack.
FILLING = """
func.func private @dirty(%array: !obj.ref) -> i64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %length = obj.length %array
  %sum = scf.for %i = %c0 to %length step %c1 iter_args(%total = %one) -> (i64) {
    %element = obj.load_element %array[%i] : i64
    obj.store_element %one, %array[%i] : i64
    %more = arith.addi %total, %element : i64
    scf.yield %more : i64
  }
  func.return %sum : i64
}
func.func private @dirty_stack() attributes {no_inline} {
  %length = arith.constant 1000 : index
  %array = obj.alloc_array stack %length : i64
  %one = func.call @dirty(%array) : (!obj.ref) -> i64
  func.return
}
func.func private @make(%zone: !obj.zone, %length: index) -> !obj.ref attributes {no_inline} {
  %array = obj.alloc_array zone(%zone) %length : i64
  func.return %array : !obj.ref
}
func.func private @fill(%length: index) -> i64 attributes {no_inline} {
  %zone = obj.zone_open
  %first = obj.alloc_array zone(%zone) %length : i64
  %second = MAKE
  %a = func.call @dirty(%first) : (!obj.ref) -> i64
  %b = func.call @dirty(%second) : (!obj.ref) -> i64
  obj.zone_close %zone
  %sum = arith.addi %a, %b : i64
  func.return %sum : i64
}
func.func @main(%shortest: index, %longest: index) -> i64 {
  %zero = arith.constant 0 : i64
  %c1 = arith.constant 1 : index
  %sum = scf.for %length = %shortest to %longest step %c1 iter_args(%total = %zero) -> (i64) {
    func.call @dirty_stack() : () -> ()
    %two = func.call @fill(%length) : (index) -> i64
    %more = arith.addi %total, %two : i64
    scf.yield %more : i64
  }
  func.return %sum : i64
}"""


@each_collector
@each_level
@pytest.mark.parametrize(
    "second",
    [
        "obj.alloc_array zone(%zone) %length : i64",
        "func.call @make(%zone, %length) : (!obj.zone, index) -> !obj.ref",
    ],
    ids=["here", "in a callee"],
)
def test_objects_are_zero_and_counted_in_the_room_and_past_it(second, optimize, gc):
    text = FILLING.replace("MAKE", second)
    outcome = run(text, arguments=[58, 130], gc=gc, optimize=optimize, count=True)
    assert outcome.results == (2 * 72,)
    assert outcome.counters == interpret(text, arguments=[58, 130]).counters


@needs_boehm
def test_a_closed_zone_leaves_nothing_in_the_frame():
    text = f"""{HOLDERS}
    func.func @closed(%n: index) -> index {{
      %zone = obj.zone_open
      %array = obj.alloc_array zone(%zone) %n : !obj.ref
      func.call @burden(%array) : (!obj.ref) -> ()
      obj.zone_close %zone
      %bytes = func.call @in_use() : () -> index
      func.return %bytes : index
    }}"""
    assert bytes_added(text, "closed", [50]) < 10 * MEBIBYTE


LINKS = """obj.class @Link { obj.field @next : !obj.ref }
obj.class @Other { obj.field @next : !obj.ref }
func.func private @use(!obj.ref)
func.func @links(%outside: !obj.ref, %c: i1) {
  %null = obj.null
  %zone = obj.zone_open
  %first = obj.alloc zone(%zone) @Link
  %either = scf.if %c -> (!obj.ref) { scf.yield %first : !obj.ref }
    else { scf.yield ELSE : !obj.ref }
  %second = obj.materialize zone(%zone) @Link(%either : !obj.ref)
  %loaded = obj.load %second[@Link::@next] : !obj.ref
  obj.store %loaded, %first[@Link::@next] : !obj.ref
  MORE
  obj.zone_close %zone
  func.call @use(%outside) : (!obj.ref) -> ()
  func.return
}"""


@pytest.mark.parametrize(
    ("otherwise", "more", "is_cleared"),
    [
        ("%null", "", False),
        ("%outside", "", True),
        ("%null", "obj.store %outside, %loaded[@Link::@next] : !obj.ref", True),
        ("%null", "obj.store %first, %outside[@Link::@next] : !obj.ref", True),
        ("%null", "func.call @use(%first) : (!obj.ref) -> ()", True),
        ("%null", "%other = obj.alloc zone(%zone) @Other", True),
    ],
)
def test_a_zone_is_cleared_unless_it_leads_only_to_itself(otherwise, more, is_cleared):
    module = parse(LINKS.replace("ELSE", otherwise).replace("MORE", more))
    ConvertObjToLLVMPass().apply(Context(), module)
    calls = (op for op in module.walk() if isinstance(op, llvm.CallOp))
    (close,) = (op for op in calls if "frame_zone_close" in str(op.callee))
    assert bool(constant_of(close.operands[-1])) == is_cleared
