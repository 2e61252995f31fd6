"""The answers of the public escape analysis. The lit tests of its pass have more programs."""

import pytest
from xdsl.parser import Parser

from xdsl_escape.analysis.escape import Alias, Effect, Escape, EscapeAnalysis, Fate, program
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.dialects import obj

NONE, READ, WRITE, LOCK, FREE = Effect.NONE, Effect.READ, Effect.WRITE, Effect.LOCK, Effect.FREE

LIBRARY = """
obj.class @Box {
  obj.field @value : i64
  obj.field @next : !obj.ref
}
obj.global @last : !obj.ref
func.func private @external()
func.func private @borrow(!obj.ref, !obj.ref) -> !obj.ref
    attributes {obj.no_capture = array<i64: 0>}
func.func private @make() -> !obj.ref {
  %made = obj.alloc @Box
  func.return %made : !obj.ref
}
func.func private @get(%box: !obj.ref) -> !obj.ref {
  %got = obj.load %box[@Box::@next] : !obj.ref
  func.return %got : !obj.ref
}
func.func private @set(%box: !obj.ref, %next: !obj.ref) {
  obj.store %next, %box[@Box::@next] : !obj.ref
  func.return
}
func.func private @publish(%box: !obj.ref) {
  obj.store_global %box, @last {publishing} : !obj.ref
  func.return
}
"""


class Module:
    """Finds values by name, functions by symbol, and other ops by a unit attribute."""

    def __init__(self, text):
        self.module = Parser(new_context(), LIBRARY + text).parse_module()
        self.module.verify()
        self.analysis = EscapeAnalysis()

    def __getitem__(self, name):
        ops = list(self.module.walk())
        if name.startswith("%"):
            blocks = dict.fromkeys(op.parent for op in ops[1:])
            values = [*(a for b in blocks for a in b.args), *(r for op in ops for r in op.results)]
            (found,) = (value for value in values if value.name_hint == name[1:])
        elif name.startswith("@"):
            (found,) = (op for op in self.module.ops if op.sym_name.data == name[1:])
        else:
            (found,) = (op for op in ops if name in op.attributes)
        return found

    def op(self, name):
        return self[name].owner if name.startswith("%") else self[name]


def function(body):
    parameters = "%arg: !obj.ref, %other: !obj.ref, %c: i1, %i: index, %j: index, %x: i64"
    return Module(f"func.func @f({parameters}) {{\n{body}\nfunc.return\n}}")


STATES = function("""
  %local = obj.alloc @Box
  %lent = obj.alloc @Box
  %stored = obj.alloc @Box
  %outer = obj.alloc @Box
  %inner = obj.alloc @Box
  %found = func.call @get(%lent) : (!obj.ref) -> !obj.ref
  obj.store %stored, %arg[@Box::@next] {storing} : !obj.ref
  obj.store %inner, %outer[@Box::@next] {nesting} : !obj.ref
  func.call @publish(%outer) {calling} : (!obj.ref) -> ()
  %either = arith.select %c, %local, %stored : !obj.ref
  %loaded = obj.load_global @last : !obj.ref
  %field = obj.load %other[@Box::@next] : !obj.ref
  %fresh = func.call @make() : () -> !obj.ref
  %again = func.call @make() : () -> !obj.ref
  %null = obj.null
  %buffer = memref.alloc() : memref<4xi64>
  %second = memref.alloc() : memref<4xi64>
  %cast = "memref.cast"(%buffer) : (memref<4xi64>) -> memref<?xi64>
  %view = memref.subview %buffer[1] [2] [1]
      : memref<4xi64> to memref<2xi64, strided<[1], offset: 1>>
""")


@pytest.mark.parametrize(
    ("value", "state", "chain"),
    [
        ("%local", Escape.LOCAL, []),
        ("%null", Escape.LOCAL, []),
        ("%fresh", Escape.LOCAL, []),
        ("%lent", Escape.CALLEE, [("%found", 0)]),
        ("%stored", Escape.CALLER, [("storing", 0)]),
        ("%either", Escape.CALLER, [("storing", 0)]),
        ("%arg", Escape.CALLER, []),
        ("%inner", Escape.GLOBAL, [("nesting", 0), ("calling", 0), ("publishing", 1)]),
        ("%loaded", Escape.GLOBAL, []),
    ],
)
def test_escape_and_its_reason(value, state, chain):
    m = STATES
    assert m.analysis.escape(m[value]) is state
    steps = m.analysis.reason(m[value])
    assert [(step.op, step.depth) for step in steps] == [(m.op(op), depth) for op, depth in chain]
    assert all(step.text for step in steps)


def test_a_reason_through_recursion_and_a_cycle_of_objects_ends():
    m = Module("""
    func.func @f(%a: !obj.ref, %b: !obj.ref, %c: i1) {
      %new = obj.alloc @Box
      obj.store %new, %new[@Box::@next] : !obj.ref
      scf.if %c {
        func.call @f(%b, %new, %c) : (!obj.ref, !obj.ref, i1) -> ()
      }
      obj.store_global %a, @last : !obj.ref
      func.return
    }""")
    steps = [(step.op.name, step.depth) for step in m.analysis.reason(m["%new"])]
    assert steps == [("func.call", 0), ("func.call", 1), ("obj.store_global", 2)]


def test_only_references_can_be_asked_about():
    analysis, number, box = STATES.analysis, STATES["%x"], STATES["%local"]
    for ask in (
        analysis.escape,
        analysis.reason,
        lambda value: analysis.alias(box, value),
        lambda value: analysis.mod_ref(box.owner, value),
    ):
        with pytest.raises(ValueError, match="i64 is not a reference"):
            ask(number)


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        ("%local", "%local", Alias.MUST),
        ("%buffer", "%cast", Alias.MUST),
        ("%buffer", "%view", Alias.MAY),
        ("%second", "%view", Alias.NO),
        ("%buffer", "%arg", Alias.NO),
        ("%local", "%lent", Alias.NO),
        ("%local", "%either", Alias.MAY),
        ("%local", "%loaded", Alias.NO),
        ("%inner", "%loaded", Alias.MAY),
        ("%arg", "%other", Alias.MAY),
        ("%arg", "%loaded", Alias.MAY),
        ("%arg", "%stored", Alias.NO),
        ("%field", "%stored", Alias.MAY),
        ("%fresh", "%again", Alias.NO),
        ("%null", "%arg", Alias.NO),
        ("%local", "%made", Alias.MAY),
    ],
)
def test_alias(first, second, answer):
    m = STATES
    assert m.analysis.alias(m[first], m[second]) is answer
    assert m.analysis.alias(m[second], m[first]) is answer


CELLS = function("""
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %new = obj.alloc @Box
  %value = obj.load %arg[@Box::@value] : i64
  obj.store %x, %arg[@Box::@value] {same_field} : i64
  %other_field = obj.load %other[@Box::@next] : !obj.ref
  %other_object = obj.load %other[@Box::@value] : i64
  %new_object = obj.load %new[@Box::@value] : i64
  %at_zero = obj.load_element %arg[%zero] : i64
  %at_one = obj.load_element %arg[%one] : i64
  %at_i = obj.load_element %arg[%i] : i64
  obj.store_element %x, %arg[%i] {same_index} : i64
  %at_j = obj.load_element %arg[%j] : i64
  %other_type = obj.load_element %other[%i] : f64
  %buffer = memref.alloc() : memref<4xi64>
  %view = memref.subview %buffer[1] [2] [1]
      : memref<4xi64> to memref<2xi64, strided<[1], offset: 1>>
  %in_buffer = memref.load %buffer[%one] : memref<4xi64>
  %beside = memref.load %buffer[%zero] : memref<4xi64>
  %in_view = memref.load %view[%zero] : memref<2xi64, strided<[1], offset: 1>>
""")


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        ("%value", "same_field", Alias.MUST),
        ("%value", "%other_field", Alias.NO),
        ("%value", "%other_object", Alias.MAY),
        ("%value", "%new_object", Alias.NO),
        ("%value", "%at_i", Alias.NO),
        ("%at_zero", "%at_one", Alias.NO),
        ("%at_i", "same_index", Alias.MUST),
        ("%at_i", "%at_j", Alias.MAY),
        ("%at_i", "%at_one", Alias.MAY),
        ("%at_i", "%other_type", Alias.NO),
        ("%in_buffer", "%beside", Alias.NO),
        ("%in_buffer", "%in_view", Alias.MAY),
        ("%value", "%new", Alias.MAY),
    ],
)
def test_alias_cells(first, second, answer):
    m = CELLS
    assert m.analysis.alias_cells(m.op(first), m.op(second)) is answer


def test_lifetime():
    m = function("""
      %once = obj.alloc @Box
      scf.for %k = %i to %j step %i {
        %scratch = func.call @make() : () -> !obj.ref
        %shared = obj.alloc @Box
        scf.if %c {
          func.call @publish(%shared) {calling} : (!obj.ref) -> ()
        }
      }
    """)
    once, scratch, shared = (m.analysis.lifetime(m.op(n)) for n in ("%once", "%scratch", "%shared"))
    assert [life.outlives_iteration for life in (once, scratch, shared)] == [False, False, True]
    assert (list(scratch.escapes_in), list(scratch.dies_in)) == ([], [m.op("%scratch").parent])
    assert list(shared.escapes_in) == [m["calling"].parent]
    assert m.analysis.lifetime(m["calling"]) is None


EFFECTS = function("""
  %new = obj.alloc @Box
  %content = obj.alloc @Box
  %private = obj.alloc @Box
  func.call @set(%new, %content) {setting} : (!obj.ref, !obj.ref) -> ()
  scf.if %c {
    %found = func.call @get(%new) : (!obj.ref) -> !obj.ref
    obj.store %x, %found[@Box::@value] : i64
  } {branching}
  func.call @external() {early} : () -> ()
  obj.store_global %new, @last : !obj.ref
  func.call @external() {late} : () -> ()
  %later = obj.load_global @last : !obj.ref
  obj.lock %private {private_lock}
  obj.lock %other {shared_lock}
  %lent = obj.alloc @Box
  %borrowed = func.call @borrow(%lent, %arg) : (!obj.ref, !obj.ref) -> !obj.ref
  %zone = obj.zone_open
  %zoned = obj.alloc zone(%zone) @Box
  obj.zone_close %zone {closing}
  %buffer = memref.alloc() : memref<4xi64>
  %unranked = "memref.cast"(%buffer) : (memref<4xi64>) -> memref<*xi64>
  memref.dealloc %unranked {freeing} : memref<*xi64>
  %given = memref.alloc() : memref<4xi64>
  obj.unlock %other {before_giving}
  %erased = "memref.cast"(%given) : (memref<4xi64>) -> memref<*xi64>
  obj.lock %other {after_giving}
  %null = obj.null
  %final:2 = scf.for %k = %i to %j step %i
      iter_args(%old = %null, %old_slot = %null) -> (!obj.ref, !obj.ref) {
    %young = obj.alloc @Box
    %slot = obj.alloc stack @Box
    func.call @external() {in_loop} : () -> ()
    obj.store_global %young, @last : !obj.ref
    scf.yield %young, %slot : !obj.ref, !obj.ref
  }
""")


@pytest.mark.parametrize(
    ("op", "value", "effects"),
    [
        ("setting", "%new", WRITE),
        ("setting", "%content", NONE),
        ("setting", "%arg", NONE),
        ("branching", "%new", READ),
        ("branching", "%private", NONE),
        # Unknown code reaches an object only once it has escaped.
        ("early", "%new", NONE),
        ("late", "%new", ~NONE),
        ("late", "%content", ~NONE),
        ("late", "%private", NONE),
        ("early", "%arg", ~NONE),
        # A reference that is loaded later may be to an object that had not escaped yet.
        ("setting", "%later", WRITE),
        ("private_lock", "%later", NONE),
        # Other threads write while we wait for a lock that they share.
        ("private_lock", "%private", LOCK),
        ("shared_lock", "%new", READ | WRITE),
        ("shared_lock", "%arg", READ | WRITE | LOCK),
        ("shared_lock", "%private", NONE),
        ("before_giving", "%given", NONE),
        ("after_giving", "%given", READ | WRITE | FREE),
        ("%borrowed", "%lent", ~FREE),
        ("closing", "%zoned", FREE),
        ("closing", "%private", NONE),
        ("freeing", "%buffer", FREE),
        # The last iteration's object has escaped, though this one's has not.
        ("in_loop", "%young", NONE),
        ("in_loop", "%old", ~NONE),
        ("%slot", "%old_slot", FREE),
        ("%slot", "%old", NONE),
        ("publishing", "%private", ~NONE),
    ],
)
def test_mod_ref(op, value, effects):
    m = EFFECTS
    assert m.analysis.mod_ref(m.op(op), m[value]) == effects


def fate(leaks=False, results=(), stored_in=(), effects=NONE):
    return Fate(leaks, frozenset(results), frozenset(stored_in), effects)


@pytest.mark.parametrize(
    ("name", "position", "itself", "contents"),
    [
        ("@get", 0, fate(effects=READ), fate(results=[0])),
        ("@set", 0, fate(effects=WRITE), fate()),
        ("@set", 1, fate(stored_in=[0]), fate(stored_in=[0])),
        ("@publish", 0, fate(leaks=True), fate(leaks=True)),
        ("@borrow", 0, *[fate(stored_in=[0], effects=~FREE)] * 2),
        ("@borrow", 1, *[fate(True, [0], [0, 1], ~NONE)] * 2),
    ],
)
def test_the_fate_of_an_argument(name, position, itself, contents):
    summary = STATES.analysis.summary(STATES[name]).arguments[position]
    assert (summary.itself, summary.contents) == (itself, contents)


@pytest.mark.parametrize(("name", "fresh"), [("@make", {0}), ("@get", set()), ("@borrow", set())])
def test_fresh_results(name, fresh):
    assert STATES.analysis.summary(STATES[name]).fresh_results == fresh


@pytest.mark.parametrize(
    ("body", "reads", "writes"),
    [
        ("%new = obj.alloc @Box\nobj.store %x, %new[@Box::@value] : i64", False, False),
        ("%n = obj.length %arg\n%same = obj.same %arg, %other", False, False),
        ("%found = func.call @get(%arg) : (!obj.ref) -> !obj.ref", True, False),
        ("%found = obj.load_global @last : !obj.ref", True, False),
        ("obj.store %x, %arg[@Box::@value] : i64", False, True),
        ("obj.store_global %arg, @last : !obj.ref", False, True),
        ("obj.lock %arg", True, True),
        ("func.call @external() : () -> ()", True, True),
    ],
)
def test_whether_a_function_touches_memory(body, reads, writes):
    m = function(body)
    summary = m.analysis.summary(m["@f"])
    assert (summary.reads_memory, summary.writes_memory) == (reads, writes)
    assert list(summary.arguments) == [0, 1]


def test_a_function_that_is_not_in_ssa_form_is_unknown_code():
    m = function("obj.lock %new {locking}\n%new = obj.alloc @Box")
    analysis, new = m.analysis, m["%new"]
    assert analysis.escape(new) is Escape.GLOBAL
    assert (analysis.reason(new), analysis.lifetime(new.owner)) == ((), None)
    assert analysis.alias(new, m["%arg"]) is Alias.MAY
    assert analysis.mod_ref(m["locking"], new) == ~NONE
    assert analysis.summary(m["@f"]).arguments[0].itself.leaks


@pytest.fixture
def solved(monkeypatch):
    """Gives the names of the functions that were analysed since it was last called."""
    names, solve_points_to = set(), program.solve_points_to

    def recording(graph, *rest):
        names.add(graph.root.parent.sym_name.data)
        return solve_points_to(graph, *rest)

    def take():
        taken = set(names)
        names.clear()
        return taken

    monkeypatch.setattr(program, "solve_points_to", recording)
    return take


def forwarding(name, *callees):
    calls = "".join(f"func.call @{callee}(%a) : (!obj.ref) -> ()\n" for callee in callees)
    return f"func.func @{name}(%a: !obj.ref) {{\n{calls}func.return\n}}\n"


def family():
    calls = {"top": ["edited", "sibling"], "edited": ["leaf"], "sibling": ["leaf"], "leaf": []}
    return Module("".join(forwarding(name, *callees) for name, callees in calls.items()))


def leaks(m, name):
    return m.analysis.summary(m[name]).arguments[0].itself.leaks


def test_it_analyses_only_what_a_question_needs(solved):
    m = family()
    assert solved() == set()
    m.analysis.escape(m["@edited"].args[0])
    assert solved() == {"edited", "leaf"}
    m.analysis.summary(m["@top"])
    assert solved() == {"top", "sibling"}
    m.analysis.summary(m["@edited"])
    assert solved() == set()


def test_invalidate_redoes_a_function_and_its_callers(solved):
    m = family()
    assert not leaks(m, "@top")
    solved()
    block = m["@edited"].body.block
    store = obj.StoreGlobalOp(block.args[0], "last")
    block.insert_op_before(store, block.last_op)
    m.analysis.invalidate(m["@edited"])
    assert solved() == set()
    assert (leaks(m, "@top"), leaks(m, "@sibling")) == (True, False)
    assert solved() == {"edited", "top"}

    block.erase_op(store)
    m.analysis.invalidate(m["@edited"])
    assert not leaks(m, "@top")


def test_invalidate_lets_a_cycle_forget(solved):
    m = Module(forwarding("ping", "pong") + forwarding("pong", "publish", "ping"))
    assert leaks(m, "@ping")
    solved()
    block = m["@pong"].body.block
    block.erase_op(block.first_op)
    m.analysis.invalidate(m["@pong"])
    assert not leaks(m, "@ping")
    assert solved() == {"ping", "pong"}


def test_invalidate_sees_a_changed_promise():
    m = function("%found = func.call @borrow(%arg, %other) : (!obj.ref, !obj.ref) -> !obj.ref")
    assert not leaks(m, "@f")
    del m["@borrow"].attributes["obj.no_capture"]
    m.analysis.invalidate(m["@borrow"])
    assert leaks(m, "@f")


def test_a_chain_of_3000_calls():
    names = [*(f"f{number}" for number in range(3000)), "publish"]
    module = Parser(
        new_context(), LIBRARY + "".join(map(forwarding, names[:-1], names[1:]))
    ).parse_module()
    functions = {op.sym_name.data: op for op in module.ops}
    analysis, argument = EscapeAnalysis(), functions["f0"].args[0]
    assert analysis.escape(argument) is Escape.GLOBAL
    # The reason is the start of the chain, cut short.
    depths = [step.depth for step in analysis.reason(argument)]
    assert 10 < len(depths) < 3000
    assert depths == list(range(len(depths)))

    block = functions["publish"].body.block
    block.erase_op(block.first_op)
    analysis.invalidate(functions["publish"])
    assert analysis.escape(argument) is Escape.CALLER
