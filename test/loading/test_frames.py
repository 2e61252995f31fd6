"""Frames that are on the stack during a load leave their code with all that they had saved."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from native.programs import each_real_collector

from loading.programs import KEEP, TAKE, Host, plugin
from xdsl_escape import api

POLL = "func.call @poll() : () -> ()"


def loop(body, after=""):
    """Sums what `%taken` is on each of `%n` trips."""
    return f"""
    func.func @run(%n: i64) -> i64 {{
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {{
        {body}
        %next = arith.addi %sum, %taken : i64
        scf.yield %next : i64
      }}
      {after}
      func.return %total : i64
    }}"""


BOX = "%box = obj.materialize @Box(%i : i64)"


@each_real_collector
def test_a_replaced_object_is_rebuilt(gc):
    host = Host(loop(BOX + POLL + TAKE), gc=gc)
    assert (host["run"](100), host.count()) == (4950, 1)
    host.load_at_poll(5, plugin(KEEP))
    assert host["run"](5) == 0 + 1 + 2 + 3 + 100
    assert host["unbox"](host["get_kept"]()) == 4
    assert host.program.deoptimisations() == {"run": 1}


def test_a_frame_whose_assumptions_hold_stays_in_its_code():
    host = Host(loop(BOX + POLL + TAKE))
    host.load_at_poll(2, "obj.class @Unrelated {}", install=None)
    assert (host["run"](100), host.count()) == (4950, 1)
    assert host.program.deoptimisations() == {}


def test_a_frame_leaves_an_affine_loop():
    host = Host(f"""
    func.func @run() -> i64 {{
      %c0 = arith.constant 0 : i64
      %total = "affine.for"(%c0) <{{lowerBoundMap = affine_map<() -> (0)>, step = 1 : index,
        upperBoundMap = affine_map<() -> (4)>, operandSegmentSizes = array<i32: 0, 0, 1>}}> ({{
      ^body(%trip: index, %sum: i64):
        %i = arith.index_cast %trip : index to i64
        {BOX} {POLL} {TAKE}
        %next = arith.addi %sum, %taken : i64
        "affine.yield"(%next) : (i64) -> ()
      }}) : (i64) -> i64
      func.return %total : i64
    }}""")
    host.load_at_poll(3, plugin(KEEP))
    assert host["run"]() == 201


def test_a_resumed_frame_runs_a_later_affine_loop():
    host = Host(f"""
    func.func @run() -> i64 {{
      %c0 = arith.constant 0 : i64
      {POLL}
      %total = affine.for %trip = 0 to 4 iter_args(%sum = %c0) -> (i64) {{
        %i = arith.index_cast %trip : index to i64
        %next = arith.addi %sum, %i : i64
        affine.yield %next : i64
      }}
      %box = obj.materialize @Box(%total : i64)
      {TAKE}
      func.return %taken : i64
    }}""")
    host.load_at_poll(1, plugin(KEEP))
    assert (host["run"](), host["unbox"](host["get_kept"]())) == (100, 6)


def test_a_resumed_frame_gives_its_values_to_the_body_of_a_later_kernel():
    host = Host(f"""
    func.func @run(%x: i64) -> i64 {{
      %c0 = arith.constant 0 : index
      %buffer = memref.alloca() : memref<1xi64>
      {POLL}
      linalg.generic {{indexing_maps = [affine_map<(d) -> (d)>], iterator_types = ["parallel"]}}
        outs(%buffer : memref<1xi64>) {{
      ^body(%old: i64):
        linalg.yield %x : i64
      }}
      %i = memref.load %buffer[%c0] : memref<1xi64>
      {BOX} {TAKE}
      func.return %taken : i64
    }}""")
    host.load_at_poll(1, plugin(KEEP))
    assert (host["run"](5), host["unbox"](host["get_kept"]())) == (100, 5)


def test_a_load_near_the_end_of_the_stack_has_room():
    host = Host(
        f"""
    func.func @down(%i: i64) -> i64 {{
      %c1 = arith.constant 1 : i64
      %more = arith.addi %i, %c1 : i64
      %is_deep = func.call @is_deep(%i) : (i64) -> i1
      %below = scf.if %is_deep -> (i64) {{ scf.yield %i : i64 }} else {{
        %result = func.call @down(%more) : (i64) -> i64
        scf.yield %result : i64
      }}
      {BOX} {TAKE}
      %least = arith.minsi %below, %taken : i64
      func.return %least : i64
    }}
    func.func private @is_deep(i64) -> i1""",
        externals={"is_deep": lambda depth: is_deep(depth)},
    )
    depths = []

    def is_deep(depth):
        depths.append(depth)
        if depth == last:
            host.load(plugin(KEEP), "Plugin")
        return depth == last

    last = None
    usual = threading.stack_size(576 << 10)
    try:
        with ThreadPoolExecutor(1) as thread:
            with pytest.raises(api.Error, match="stack overflow"):
                thread.submit(host["down"], 0).result()
            last = depths[-1] - 200
            assert thread.submit(host["down"], 0).result() == 100
    finally:
        threading.stack_size(usual)


def test_an_elided_lock_is_taken_again():
    host = Host(loop(f"{BOX} obj.lock %box {POLL} {TAKE} obj.unlock %box"))
    assert (host["run"](10), host.count("lock_acquisitions")) == (45, 0)
    # It fails unless the box is locked.
    host.load_at_poll(2, plugin(f"obj.unlock %box obj.lock %box {KEEP}"))
    assert host["run"](3) == 200


def test_a_stack_object_moves_to_the_heap():
    body = f"""
      %c8 = arith.constant 8 : index
      %box = obj.alloc_array %c8 : i64
      %wide = arith.index_cast %i : i64 to index
      %at = arith.remui %wide, %c8 : index
      obj.store_element %i, %box[%at] : i64
      func.call @touch(%box) : (!obj.ref) -> ()
      {POLL}
      %sink = obj.load_global @sink : !obj.ref
      obj.invoke "see"(%sink, %box) : (!obj.ref, !obj.ref) -> ()
      %taken = obj.load_element %box[%at] : i64"""
    host = Host(loop(body) + SEEING, externals={"touch": lambda array: None})
    host["start_seeing"]()
    assert (host["run"](10), host.count()) == (45, 2)
    host.load_at_poll(4, KEEPING_SEER, "Keeper")
    assert host["run"](4) == 6
    kept = host["get_kept"]()
    host["run"](8)
    assert host["element"](kept, 3) == 3


SEEING = """
obj.class @Seer { obj.method "see" = @ignore }
func.func private @ignore(%self: !obj.ref, %seen: !obj.ref) { func.return }
func.func @start_seeing() {
  %seer = obj.alloc @Seer
  obj.store_global %seer, @sink : !obj.ref
  func.return
}
func.func private @touch(%array: !obj.ref)
  attributes {obj.no_capture = array<i64: 0>, obj.no_callback}
func.func @element(%array: !obj.ref, %at: index) -> i64 {
  %value = obj.load_element %array[%at] : i64
  func.return %value : i64
}
"""

KEEPING_SEER = """
obj.class @Keeper extends @Seer { obj.method "see" = @keep }
func.func private @keep(%self: !obj.ref, %seen: !obj.ref) {
  %kept = obj.load_global @kept : !obj.ref
  %null = obj.null
  %is_first = obj.same %kept, %null
  scf.if %is_first { obj.store_global %seen, @kept : !obj.ref }
  func.return
}
func.func @install.Keeper() {
  %keeper = obj.alloc @Keeper
  obj.store_global %keeper, @sink : !obj.ref
  func.return
}
"""


def test_a_zone_is_left_to_the_collector():
    body = f"""
      %null = obj.null
      %c50 = arith.constant 50 : i64
      %list = scf.for %j = %c0 to %c50 step %c1 iter_args(%tail = %null) -> (!obj.ref) : i64 {{
        %cell = obj.materialize @Cell(%i, %tail : i64, !obj.ref)
        scf.yield %cell : !obj.ref
      }}
      {POLL}
      %sink = obj.load_global @sink : !obj.ref
      obj.invoke "see"(%sink, %list) : (!obj.ref, !obj.ref) -> ()
      %taken = func.call @total(%list) : (!obj.ref) -> i64"""
    lists = """
    obj.class @Cell {
      obj.field @value : i64
      obj.field @tail : !obj.ref
    }
    func.func @total(%list: !obj.ref) -> i64 attributes {no_inline} {
      %null = obj.null
      %is_end = obj.same %list, %null
      %c0 = arith.constant 0 : i64
      %total = scf.if %is_end -> (i64) { scf.yield %c0 : i64 } else {
        %value = obj.load %list[@Cell::@value] : i64
        %tail = obj.load %list[@Cell::@tail] : !obj.ref
        %rest = func.call @total(%tail) : (!obj.ref) -> i64
        %sum = arith.addi %value, %rest : i64
        scf.yield %sum : i64
      }
      func.return %total : i64
    }"""
    host = Host(loop(body) + SEEING + lists, externals={"touch": lambda array: None})
    host["start_seeing"]()
    assert (host["run"](10), host.count()) == (45 * 50, 2)
    assert host.count("zone_allocations") == 500
    host.load_at_poll(4, KEEPING_SEER, "Keeper")
    assert host["run"](100) == 4950 * 50
    assert host["total"](host["get_kept"]()) == 3 * 50


@pytest.mark.parametrize("attributes", ["", "attributes {no_inline}"], ids=["inlined", "called"])
def test_callers_leave_too_and_share_the_callee_s_objects(attributes):
    callee = f"""func.func private @step(%box: !obj.ref) -> i64 {attributes} {{
      {POLL} {TAKE} func.return %taken : i64
    }}"""
    body = f"""{BOX}
      %taken = func.call @step(%box) : (!obj.ref) -> i64
      obj.store %taken, %box[@Box::@value] : i64"""
    host = Host(loop(body) + callee)
    assert host["run"](10) == 45
    # KNOWN MISS: a callee cannot move its caller's object, so it is lent none across a load.
    assert host.count() == (11 if attributes else 1)
    host.load_at_poll(3, plugin(KEEP))
    assert host["run"](3) == 101
    assert host["unbox"](host["get_kept"]()) == 100


def test_every_frame_of_a_recursion_leaves():
    host = Host(f"""
    func.func @down(%i: i64) -> i64 {{
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      {BOX}
      %is_last = arith.cmpi eq, %i, %c0 : i64
      %below = scf.if %is_last -> (i64) {{
        {POLL}
        scf.yield %c0 : i64
      }} else {{
        %less = arith.subi %i, %c1 : i64
        %result = func.call @down(%less) : (i64) -> i64
        scf.yield %result : i64
      }}
      {TAKE}
      %sum = arith.addi %below, %taken : i64
      func.return %sum : i64
    }}""")
    host.load_at_poll(1, plugin(KEEP))
    assert host["down"](50) == 5100
    assert host.program.deoptimisations() == {"down": 51}
    assert host["unbox"](host["get_kept"]()) == 50


def test_a_resumed_frame_survives_further_loads():
    host = Host(loop(BOX + POLL + TAKE))
    host.load_at_poll(2, plugin())
    host.load_at_poll(2, plugin(KEEP, "Second", "Plugin"), "Second")
    assert host["run"](5) == 400
    assert host["unbox"](host["get_kept"]()) == 4
    assert host.program.deoptimisations() == {"run": 2}


def test_a_frame_below_a_call_from_python_leaves():
    host = Host(loop(BOX + POLL + TAKE))
    inner = []
    host.turns.append(lambda: inner.append(host["run"](2)))
    host.load_at_poll(2, plugin(KEEP))
    assert (host["run"](2), inner) == (200, [100])


def test_a_new_exception_passes_old_frames_to_an_old_catch():
    host = Host(f"""
    func.func private @step(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
      {POLL} {TAKE} func.return %taken : i64
    }}
    func.func @try(%i: i64) -> (i64, !obj.ref) {{
      {BOX}
      %r, %e = obj.catch -> i64 {{
        %taken = func.call @step(%box) : (!obj.ref) -> i64
        obj.exit %taken : i64
      }}
      func.return %r, %e : i64, !obj.ref
    }}""")
    assert host["try"](3) == (3, None)
    host.load_at_poll(1, plugin("obj.scope { obj.throw %box }"))
    result, exception = host["try"](4)
    assert (result, host["unbox"](exception)) == (0, 4)


def test_a_new_method_may_itself_load():
    host = Host(loop(BOX + TAKE))
    host.load(plugin(POLL), "Plugin")
    assert "@run may now load a module" in host.recompiled["run"]
    host.load_at_poll(2, plugin(KEEP, "Second"), "Second")
    assert host["run"](3) == 300
    assert host["unbox"](host["get_kept"]()) == 2


@pytest.mark.parametrize("cycle", [["spin"], ["spin", "turn"]], ids=["itself", "another"])
def test_a_tail_call_that_may_load_stays_a_jump(cycle):
    def function(name, callee):
        return f"""func.func @{name}(%i: i64) -> i64 attributes {{no_inline}} {{
          %c0 = arith.constant 0 : i64
          %c1 = arith.constant 1 : i64
          %is_last = arith.cmpi eq, %i, %c0 : i64
          %result = scf.if %is_last -> (i64) {{
            {POLL} {BOX} {TAKE}
            scf.yield %taken : i64
          }} else {{
            %less = arith.subi %i, %c1 : i64
            %result = func.call @{callee}(%less) : (i64) -> i64
            scf.yield %result : i64
          }}
          func.return %result : i64
        }}"""

    host = Host("".join(map(function, cycle, reversed(cycle))))
    host.load_at_poll(1, plugin())
    assert host["spin"](10_000_000) == 100
    assert host["spin"](10_000_001) == 100


@pytest.mark.parametrize("type", ["i64", "f64"])
def test_a_tail_call_with_two_results_stays_a_jump_across_modules(type):
    pair, step = f"({type}, {type})", f"(!obj.ref, i64) -> ({type}, {type})"
    host = Host(f"""
    obj.class @State {{ obj.method "step" = @stop }}
    func.func private @stop(%self: !obj.ref, %i: i64) -> {pair} {{
      %one = arith.constant {"1" if type == "i64" else "1.0"} : {type}
      func.return %one, %one : {type}, {type}
    }}
    func.func @down(%state: !obj.ref, %i: i64) -> {pair} attributes {{no_inline}} {{
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %is_last = arith.cmpi eq, %i, %c0 : i64
      cf.cond_br %is_last, ^last, ^further
    ^last:
      {POLL}
      %a, %b = func.call @stop(%state, %i) : {step}
      func.return %a, %b : {type}, {type}
    ^further:
      %less = arith.subi %i, %c1 : i64
      %c, %d = obj.invoke "step"(%state, %less) : {step}
      func.return %c, %d : {type}, {type}
    }}""")
    host.load(f"""
    obj.class @Going extends @State {{ obj.method "step" = @go }}
    func.func private @go(%self: !obj.ref, %i: i64) -> {pair} attributes {{no_inline}} {{
      %a, %b = func.call @down(%self, %i) : {step}
      func.return %a, %b : {type}, {type}
    }}
    func.func @going() -> !obj.ref {{
      %state = obj.alloc @Going
      func.return %state : !obj.ref
    }}""")
    assert host["down"](host["going"](), 10_000_000) == (1, 1)


def test_an_op_that_only_a_resumed_frame_needs_and_cannot_be_lowered_ends_that_call():
    host = Host(f"""
    func.func private @step(%traces: i1, %box: !obj.ref) -> i64 {{
      func.call @poll() : () -> ()
      scf.if %traces {{ "test.op"() : () -> () }}
      {TAKE}
      func.return %taken : i64
    }}
    func.func @run(%x: i64) -> i64 {{
      %false = arith.constant false
      %box = obj.materialize @Box(%x : i64)
      %taken = func.call @step(%false, %box) : (i1, !obj.ref) -> i64
      func.return %taken : i64
    }}""")
    host.load_at_poll(1, plugin())
    with pytest.raises(api.Error, match=r"^host.mlir:\d+:\d+: error: .*test.op"):
        host["run"](3)
    assert host["run"](3) == 100


def test_a_refused_load_in_a_callback_leaves_the_frames_running():
    host = Host(loop(BOX + POLL + TAKE))

    def try_to_load():
        with pytest.raises(api.Error, match="unresolved symbol @missing"):
            host.load(plugin("func.call @missing() : () -> ()") + "func.func private @missing()")

    host.turns.append(try_to_load)
    assert (host["run"](100), host.count()) == (4950, 1)
    assert host.program.deoptimisations() == {}
