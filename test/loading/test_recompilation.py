"""A load recompiles the functions whose assumptions it breaks, says why, and leaves the others."""

import pytest

from loading.programs import KEEP, TAKE, Host, installer, plugin, read
from xdsl_escape import api

LAYERS = (
    f"""
func.func @inner(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
  {TAKE}
  {{PADDING}}
  func.return %taken : i64
}}
func.func @outer(%x: i64) -> i64 attributes {{no_inline}} {{
  %box = obj.materialize @Box(%x : i64)
  %taken = func.call @inner(%box) : (!obj.ref) -> i64
  func.return %taken : i64
}}
func.func @top(%x: i64) -> i64 {{
  %taken = func.call @outer(%x) : (i64) -> i64
  func.return %taken : i64
}}
""".replace(
        # It is too large to be copied for its argument, which is lent from the stack.
        "{PADDING}",
        "func.call @tick() : () -> ()\n" * 220,
    )
    + """
obj.global @ticks : i64
func.func private @tick() attributes {no_inline} {
  %old = obj.load_global @ticks : i64
  %c1 = arith.constant 1 : i64
  %new = arith.addi %old, %c1 : i64
  obj.store_global %new, @ticks : i64
  func.return
}
"""
)

INVOKE = 'the invoke of "take" in @inner at host.mlir:29:3'


def test_a_method_that_does_no_more_leaves_the_callers_alone():
    host = Host(LAYERS)
    top = host["top"]
    assert top(7) == 7
    host.load(plugin("%own = obj.load %self[@Plugin::@own] : i64"), "Plugin")
    assert host.recompiled == {"inner": (f"{INVOKE} may now reach @take",)}
    before = host.count()
    assert top(7) == 100
    assert host.count() == before


def test_a_method_that_keeps_its_argument_breaks_the_summary_that_a_caller_used():
    host = Host(LAYERS)
    assert host.program.assumptions()["outer"] == [
        "@inner does not lead back to @outer",
        "@inner does no more than its summary says",
    ]
    assert (host["top"](7), host.count()) == (7, 1)
    host.load(plugin(KEEP), "Plugin")
    assert host.recompiled["outer"] == ("@inner may now let its argument 0 escape",)
    assert (host["top"](8), host["top"](9)) == (100, 100)
    kept = host["get_kept"]()
    host["top"](10)
    assert host["unbox"](kept) == 9


def test_a_callee_that_is_inlined_and_also_called_has_its_summary_assumed():
    host = Host(f"""
    func.func @inner(%box: !obj.ref) -> i64 {{ {TAKE} func.return %taken : i64 }}
    func.func @inlining(%box: !obj.ref) -> i64 {{
      %first = func.call @inner(%box) : (!obj.ref) -> i64
      func.return %first : i64
    }}
    func.func @both(%box: !obj.ref) -> (i64, i64) {{
      %first = func.call @inner(%box) : (!obj.ref) -> i64
      %second = func.call @inner(%box) {{no_inline}} : (!obj.ref) -> i64
      func.return %first, %second : i64, i64
    }}""")
    summary, assumed = "@inner does no more than its summary says", host.program.assumptions()
    assert (summary in assumed["inlining"], summary in assumed["both"]) == (False, True)


def test_a_subclass_that_inherits_the_method_breaks_nothing():
    host = Host(LAYERS)
    host.load("obj.class @Heir extends @Sink {}" + installer("Heir"), "Heir")
    assert host.recompiled == {}
    assert host["top"](7) == 7


def test_a_class_that_cannot_reach_the_invoke_breaks_nothing_until_it_can():
    host = Host("""
    obj.class @Holder { obj.field @sink : !obj.ref }
    func.func private @through(%holder: !obj.ref, %box: !obj.ref) -> i64 attributes {no_inline} {
      %sink = obj.load %holder[@Holder::@sink] : !obj.ref
      %taken = obj.invoke "take"(%sink, %box) : (!obj.ref, !obj.ref) -> i64
      func.return %taken : i64
    }
    obj.class @Maker { obj.method "fill" = @fill }
    func.func private @fill(%self: !obj.ref, %holder: !obj.ref) { func.return }
    func.func @f(%maker: !obj.ref, %x: i64) -> i64 {
      %sink = obj.alloc @Sink
      %holder = obj.materialize @Holder(%sink : !obj.ref)
      obj.invoke "fill"(%maker, %holder) : (!obj.ref, !obj.ref) -> ()
      %box = obj.materialize @Box(%x : i64)
      %taken = func.call @through(%holder, %box) : (!obj.ref, !obj.ref) -> i64
      func.return %taken : i64
    }""")
    host.load(plugin(KEEP))
    assert host.recompiled == {}
    host.load("""
    obj.class @Swapper extends @Maker { obj.method "fill" = @swap }
    func.func private @swap(%self: !obj.ref, %holder: !obj.ref) {
      %sink = obj.alloc @Plugin
      obj.store %sink, %holder[@Holder::@sink] : !obj.ref
      func.return
    }
    func.func @swapper() -> !obj.ref {
      %swapper = obj.alloc @Swapper
      func.return %swapper : !obj.ref
    }""")
    assert any("may now reach @take" in why for some in host.recompiled.values() for why in some)
    assert host["f"](host["swapper"](), 5) == 100
    assert host["unbox"](host["get_kept"]()) == 5


def test_one_broken_assumption_among_200_functions_recompiles_a_few():
    def link(number):
        return f"""func.func @f{number}(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
          %taken = func.call @f{number + 1}(%box) : (!obj.ref) -> i64
          %c1 = arith.constant 1 : i64
          %sum = arith.addi %taken, %c1 : i64
          func.return %sum : i64
        }}"""

    last = f"""func.func @f199(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
      {TAKE} func.return %taken : i64
    }}
    func.func @box(%x: i64) -> !obj.ref {{
      %box = obj.materialize @Box(%x : i64)
      func.return %box : !obj.ref
    }}"""
    host = Host("".join(map(link, range(199))) + last)
    box = host["box"](1)
    assert host["f0"](box) == 200
    host.load(plugin(), "Plugin")
    assert list(host.recompiled) == ["f199"]
    assert host["f0"](box) == 299


@pytest.mark.parametrize("has_a_subclass", [True, False])
def test_a_class_test_holds_for_later_classes_unless_it_met_no_subclass(has_a_subclass):
    host = Host(
        "obj.class @Elder extends @Sink {}" * has_a_subclass
        + """
    func.func @test(%r: !obj.ref) -> (i1, i1, i1) {
      %sink = obj.instance_of %r, @Sink
      %exact = obj.instance_of exact %r, @Sink
      %marked = obj.instance_of %r, @Marked
      func.return %sink, %exact, %marked : i1, i1, i1
    }"""
    )
    host.load("""
    obj.class @Other implements [@Marked] {}
    obj.class @Heir extends @Sink {}
    func.func @make() -> (!obj.ref, !obj.ref, !obj.ref, !obj.ref) {
      %other = obj.alloc @Other
      %heir = obj.alloc @Heir
      %sink = obj.alloc @Sink
      %array = obj.materialize_array [%sink] : !obj.ref
      func.return %other, %heir, %sink, %array : !obj.ref, !obj.ref, !obj.ref, !obj.ref
    }""")
    reason = "the test for @Sink in @test at host.mlir:27:7 may now meet a subclass"
    assert host.recompiled == ({} if has_a_subclass else {"test": (reason,)})
    answers = [tuple(map(int, host["test"](object))) for object in host["make"]()]
    assert answers == [(0, 0, 1), (1, 0, 0), (1, 1, 0), (0, 0, 0)]


WITHOUT_CALLBACKS = """
obj.class @Cell { obj.field @item : !obj.ref }
obj.class @Other {}
obj.global @cell : !obj.ref
func.func @start() {
  %cell = obj.alloc @Cell
  obj.store_global %cell, @cell : !obj.ref
  func.return
}
func.func @is_cell() -> i1 {
  %cell = obj.load_global @cell : !obj.ref
  %is = obj.instance_of %cell, @Cell
  func.return %is : i1
}
"""


def test_a_folded_class_test_is_an_assumption():
    program = api.jit(read(WITHOUT_CALLBACKS), loadable=True)
    (recompiled,) = program.load(
        read("""func.func @spoil() {
          %other = obj.alloc @Other
          obj.store_global %other, @cell : !obj.ref
          func.return
        }""")
    )
    assert str(recompiled) == (
        "@is_cell: the test for @Cell in @is_cell at test.mlir:12:3 may now be false"
    )
    program["spoil"]()
    assert program["is_cell"]() is False


def test_a_read_only_reference_is_an_assumption():
    program = api.jit(read(WITHOUT_CALLBACKS), loadable=True)
    (recompiled,) = program.load(
        read("""func.func @link() {
          %cell = obj.load_global @cell : !obj.ref
          obj.store %cell, %cell[@Cell::@item] : !obj.ref
          func.return
        }""")
    )
    assert recompiled.reasons == (
        "a reference may now be stored through the result of obj.load_global in @is_cell "
        "at test.mlir:11:3",
    )


def test_a_receiver_without_the_method_is_still_reported():
    host = Host(LAYERS)
    host.load("obj.class @Stranger {}" + installer("Stranger"), "Stranger")
    with pytest.raises(
        api.Error, match=r'^host\.mlir:29:3: error: the object has no method "take"'
    ):
        host["top"](1)


def test_a_method_that_unlocks_its_argument_brings_back_a_nested_lock():
    host = Host(f"""
    func.func private @inner(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
      obj.lock %box
      {TAKE}
      obj.unlock %box
      func.return %taken : i64
    }}
    func.func @twice(%box: !obj.ref) -> i64 {{
      obj.lock %box
      obj.lock %box
      %taken = func.call @inner(%box) : (!obj.ref) -> i64
      obj.unlock %box
      obj.unlock %box
      func.return %taken : i64
    }}
    func.func @box() -> !obj.ref {{
      %box = obj.alloc @Box
      func.return %box : !obj.ref
    }}""")
    box = host["box"]()
    assert (host["twice"](box), host.count("lock_acquisitions")) == (0, 1)
    host.load(plugin("obj.unlock %box\n" * 3 + "obj.lock %box\n" * 3), "Plugin")
    assert any("let go of a lock" in why for why in host.recompiled["twice"])
    assert host["twice"](box) == 100


THROW = "obj.scope {\n%error = obj.alloc @Plugin\nobj.throw %error\n}"


def test_an_exception_of_a_later_class_is_reported_at_its_throw():
    host = Host(LAYERS)
    host.load(plugin(THROW), "Plugin")
    with pytest.raises(api.Error) as raised:
        host["top"](1)
    assert str(raised.value) == "plugin.mlir:9:1: error: uncaught exception of class @Plugin"


def test_a_later_catch_gets_what_old_code_throws():
    host = Host("""
    func.func @fail(%x: i64) attributes {no_inline} {
      %box = obj.materialize @Box(%x : i64)
      obj.throw %box
    }""")
    fail = host["fail"]
    host.load("""
    func.func @try(%x: i64) -> i64 {
      %e = obj.catch {
        func.call @fail(%x) : (i64) -> ()
        obj.exit
      }
      %value = obj.load %e[@Box::@value] : i64
      func.return %value : i64
    }""")
    assert host.recompiled == {"fail": ("@fail may now throw to a catch",)}
    assert host["try"](4) == 4
    with pytest.raises(
        api.Error, match=r"^host\.mlir:\d+:7: error: uncaught exception of class @Box"
    ):
        fail(1)


def test_a_recursion_across_modules_overflows_with_an_error():
    host = Host(LAYERS)
    again = """%r = func.call @inner(%box) : (!obj.ref) -> i64
      obj.store %r, %self[@Plugin::@own] : i64"""
    host.load(plugin(again), "Plugin")
    with pytest.raises(api.Error, match="stack overflow"):
        host["top"](1)


def test_a_function_that_a_load_makes_recursive_gives_up_its_slot():
    host = Host(
        """
    func.func @next(%n: i64) -> i64 attributes {no_inline} {
      %box = obj.materialize @Box(%n : i64)
      """
        + TAKE
        + """
      func.return %taken : i64
    }
    func.func @down(%n: i64) -> i64 attributes {no_inline} {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %is_last = arith.cmpi eq, %n, %c0 : i64
      cf.cond_br %is_last, ^last, ^further
    ^last:
      func.return %c0 : i64
    ^further:
      %length = arith.constant 120 : index
      %array = obj.alloc_array %length : i64
      %position = arith.index_cast %n : i64 to index
      %i = arith.remui %position, %length : index
      obj.store_element %c1, %array[%i] : i64
      %less = arith.subi %n, %c1 : i64
      %below = func.call @next(%less) : (i64) -> i64
      %other = arith.index_cast %below : i64 to index
      %j = arith.remui %other, %length : index
      %element = obj.load_element %array[%j] : i64
      %sum = arith.addi %element, %n : i64
      func.return %sum : i64
    }"""
    )
    before = host.count()
    assert (host["down"](5), host.count()) == (5, before)
    again = """%n = obj.load %box[@Box::@value] : i64
      %r = func.call @down(%n) : (i64) -> i64
      obj.store %r, %self[@Plugin::@own] : i64"""
    host.load(plugin(again), "Plugin")
    assert host.recompiled["down"] == ("@next may now lead back to @down",)
    assert host["down"](20_000) == 20_000


@pytest.mark.parametrize(("callers", "recompiled"), [(2, ["f0", "f1"]), (8, ["shared"])])
def test_a_small_function_is_replaced_alone_only_if_many_call_it(callers, recompiled):
    padding = "func.call @tick() : () -> ()\n" * 100
    calling = (
        f"""func.func @f{number}(%box: !obj.ref) -> i64 {{
          %taken = func.call @shared(%box) : (!obj.ref) -> i64
          func.return %taken : i64
        }}"""
        for number in range(callers)
    )
    host = Host(f"""{LAYERS} {"".join(calling)}
    func.func private @shared(%box: !obj.ref) -> i64 {{
      {TAKE} {padding} func.return %taken : i64
    }}""")
    host.load(plugin(), "Plugin")
    assert sorted(host.recompiled.keys() - {"inner"}) == recompiled
    assert host["f1"](None) == 100


def test_a_method_that_ignores_its_receiver_only_for_now_is_given_it():
    """A class test leaves no trace in a summary, so the caller is not recompiled for one."""
    padding = "func.call @tick() : () -> ()\n" * 220
    methods = (
        f"""
        obj.class @{name} {{ obj.method "go" = @go{name} }}
        func.func @go{name}(%box: !obj.ref) -> i64 attributes {{no_inline}} {{
          %sink = obj.load_global @deaf : !obj.ref
          %heard = obj.invoke "hear"(%sink, %box) : (!obj.ref, !obj.ref) -> i64
          {padding}
          func.return %heard : i64
        }}"""
        for name in "ABCDE"
    )

    def make(name):
        return f"%one = obj.alloc @{name}\nscf.yield %one : !obj.ref"

    # With fewer targets the invoke would become calls before the receiver is replaced.
    cases = " ".join(f"case {n} {{ {make(name)} }}" for n, name in enumerate("BCDE"))
    host = Host(f"""{LAYERS} {"".join(methods)}
    obj.class @Deaf {{ obj.method "hear" = @ignore }}
    obj.global @deaf : !obj.ref
    func.func private @ignore(%self: !obj.ref, %box: !obj.ref) -> i64 {{
      %c7 = arith.constant 7 : i64
      func.return %c7 : i64
    }}
    func.func @deafen() {{
      %deaf = obj.alloc @Deaf
      obj.store_global %deaf, @deaf : !obj.ref
      func.return
    }}
    func.func @run(%which: index) -> i64 {{
      %any = scf.index_switch %which -> !obj.ref
      {cases} default {{ {make("A")} }}
      %heard = obj.invoke "go"(%any) : (!obj.ref) -> i64
      func.return %heard : i64
    }}""")
    host["deafen"]()
    assert host["run"](9) == 7
    host.load(
        """
        obj.class @Keen extends @Deaf { obj.method "hear" = @is_a }
        func.func private @is_a(%self: !obj.ref, %box: !obj.ref) -> i64 {
          %is_a = obj.instance_of %box, @A
          %answer = arith.extui %is_a : i1 to i64
          func.return %answer : i64
        }
        func.func @install.Keen() {
          %keen = obj.alloc @Keen
          obj.store_global %keen, @deaf : !obj.ref
          func.return
        }""",
        "Keen",
    )
    assert (host["run"](9), host["run"](0)) == (1, 0)
