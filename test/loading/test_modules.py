"""What modules share, what is refused, and who may load."""

import gc as python_gc
import threading
import weakref

import pytest
from native.programs import each_collector, interpret
from xdsl.dialects.builtin import ModuleOp

from loading.programs import KEEP, TAKE, Host, installer, plugin, read
from xdsl_escape import api

RUN = f"""func.func @run(%x: i64) -> i64 {{
  %box = obj.materialize @Box(%x : i64)
  {TAKE}
  func.return %taken : i64
}}"""

MISSING = "func.func private @missing()\n"

REFUSALS = {
    "obj.class @Box {}": "1:1: error: the program already has @Box, at host.mlir:3:1",
    "obj.global @kept : !obj.ref": "1:1: error: the program already has @kept, at host.mlir:6:1",
    "func.func @start() { func.return }": "1:1: error: the program already has @start, at",
    "func.func @poll() { func.return }": "1:1: error: @poll has a body, so it cannot be",
    "func.func private @Box()": "1:1: error: the program already has @Box",
    "func.func private @start(i64)": "1:1: error: the program has @start with type () -> ()",
    'obj.class @A { obj.method "m" = @peek }': "1:16: error: @peek is private to an earlier module",
    'obj.class @A { obj.method "m" = @peek }\nfunc.func private @peek(!obj.ref)': (
        "1:16: error: @peek is private to an earlier module"
    ),
    "obj.class @A extends @Nothing {}": "1:1: error: obj.class: unknown class @Nothing",
    'obj.class @A extends @Sink { obj.method "take" = @unbox }': "1:30: error: obj.method: bad ove",
    "llvm.func @f() { llvm.return }": "1:1: error: a program that loads modules cannot define an",
    "func.func private @keep(!obj.ref)": "1:1: error: a function of C that takes a reference must",
    MISSING + plugin("func.call @missing() : () -> ()"): "1:1: error: unresolved symbol @missing",
    plugin('"test.op"() : () -> ()'): "7:7: error: cannot lower test.op",
    plugin('"memref.alloca_scope"() ({ func.call @poll() : () -> ()\n'
           '"memref.alloca_scope.return"() : () -> () }) : () -> ()'): (
        "7:34: error: a call that may load a module cannot be within memref.alloca_scope"
    ),
    "builtin.module { builtin.module {} }": "1:18: error: only functions, classes and globals",
}  # fmt: skip


def test_a_refused_module_leaves_the_program_as_it_was():
    host = Host(RUN)
    assumptions = host.program.assumptions()
    for text, message in REFUSALS.items():
        module = read(text, "plugin.mlir")
        before = str(module)
        with pytest.raises(api.Error) as raised:
            host.program.load(module)
        assert str(raised.value).startswith(f"plugin.mlir:{message}")
        assert "\n" not in str(raised.value)
        assert str(module) == before
        assert host["run"](3) == 3
    assert host.program.assumptions() == assumptions
    with pytest.raises(api.Error, match="no public func"):
        host["install.Plugin"]
    host.load(plugin(KEEP), "Plugin")
    assert host["run"](3) == 100


def test_a_call_of_nothing_is_refused_though_the_passes_remove_it():
    """The rest of `@step` is compiled without its caller, when a frame needs it."""
    text = f"""{MISSING}
    func.func private @step(%traces: i1) {{
      func.call @poll() : () -> ()
      scf.if %traces {{ func.call @missing() : () -> () }}
      func.return
    }}
    func.func @run() {{
      %false = arith.constant false
      func.call @step(%false) : (i1) -> ()
      func.return
    }}"""
    with pytest.raises(api.Error, match=r"host.mlir:\d+:1: error: unresolved symbol @missing"):
        Host(text)
    host = Host(MISSING)
    with pytest.raises(api.Error, match=r"unresolved symbol @missing: .* see externals"):
        host.load(text.removeprefix(MISSING))


def test_what_needs_no_library_may_be_called():
    host = Host("""
    llvm.func extern_weak @perhaps()
    func.func private @llvm.ctpop.i64(i64) -> i64
    func.func private @labs(i64) -> i64
    func.func @run(%x: i64, %is_there: i1) -> i64 {
      scf.if %is_there { llvm.call @perhaps() : () -> () }
      %size = func.call @labs(%x) : (i64) -> i64
      %ones = func.call @llvm.ctpop.i64(%size) : (i64) -> i64
      func.return %ones : i64
    }""")
    assert host["run"](-7, 0) == 3


def test_only_a_loadable_program_that_is_open_loads():
    with pytest.raises(api.Error, match="compile it with loadable=True"):
        api.jit(ModuleOp([])).load(ModuleOp([]))
    with api.jit(ModuleOp([]), loadable=True) as program, pytest.raises(TypeError):
        program.load("obj.class @A {}")
    with pytest.raises(api.Error, match="the program is closed"):
        program.load(ModuleOp([]))


def test_a_module_that_was_optimised_alone_is_refused():
    module = read("""
    func.func private @one() -> i64 {
      %one = arith.constant 1 : i64
      func.return %one : i64
    }
    func.func @f() -> i64 {
      %one = func.call @one() : () -> i64
      func.return %one : i64
    }""")
    api.optimize(module)
    with pytest.raises(api.Error, match="has been optimised as a whole program"):
        api.jit(module, loadable=True)


def test_there_is_room_for_2048_more_classes():
    program = api.jit(ModuleOp([]), loadable=True)
    program.load(read("\n".join(f"obj.class @A{n} {{}}" for n in range(2048))))
    with pytest.raises(api.Error, match=r"the program has room for only \d+ classes"):
        program.load(read("\n".join(f"obj.class @B{n} {{}}" for n in range(2048))))


def test_private_names_belong_to_their_modules():
    def module(number, visibility="private"):
        return read(f"""
        "memref.global"() <{{sym_name = "table", type = memref<i64>, sym_visibility = "private",
          initial_value = dense<{number}> : tensor<i64>}}> : () -> ()
        func.func {visibility} @helper() -> i64 attributes {{no_inline}} {{
          %table = memref.get_global @table : memref<i64>
          %value = memref.load %table[] : memref<i64>
          func.return %value : i64
        }}
        func.func @f{number}() -> i64 {{
          %value = func.call @helper() : () -> i64
          func.return %value : i64
        }}""")

    program = api.jit(module(1), loadable=True)
    program.load(module(2))
    program.load(module(3, visibility=""))
    assert [program[name]() for name in ("f1", "f2", "f3", "helper")] == [1, 2, 3, 3]


def test_a_later_module_brings_externals_and_may_declare_what_it_calls():
    host = Host(RUN, externals={"early": lambda x: x + 1})
    module = read("""
    obj.class @Hosted extends @Sink { obj.method "take" = @late }
    func.func private @run(i64) -> i64
    func.func private @early(i64) -> i64
    func.func private @labs(i64) -> i64
    func.func private @late(!obj.ref, !obj.ref) -> i64
    func.func @f(%x: i64) -> i64 {
      %a = func.call @labs(%x) : (i64) -> i64
      %b = func.call @early(%a) : (i64) -> i64
      %c = func.call @run(%b) : (i64) -> i64
      func.return %c : i64
    }""" + installer("Hosted"))  # fmt: skip
    host.program.load(module, externals={"late": lambda _, box: 10 * host["unbox"](box)})
    host["install.Hosted"]()
    assert host["f"](-2) == 30
    with pytest.raises(api.Error, match="the program already has @poll"):
        host.program.load(ModuleOp([]), externals={"poll": print})


@each_collector
def test_the_collector_follows_later_classes_globals_and_constants(gc):
    host = Host(
        """
    obj.constant @old = [null] : !obj.ref
    func.func @box(%x: i64) -> !obj.ref {
      %box = obj.materialize @Box(%x : i64)
      func.return %box : !obj.ref
    }
    func.func @copy(%r: !obj.ref) -> !obj.ref {
      %copy = obj.copy %r
      func.return %copy : !obj.ref
    }
    func.func @churn(%n: i64) {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      scf.for %i = %c0 to %n step %c1 : i64 {
        %box = obj.materialize @Box(%c0 : i64)
        obj.store_global %box, @kept : !obj.ref
        func.call @rand() : () -> ()
      }
      func.return
    }
    func.func private @rand()""",
        gc=gc,
    )
    held = host["box"](1)
    host.load("""
    obj.class @Wide extends @Box { obj.field @more : !obj.ref }
    obj.global @root : !obj.ref
    obj.constant @new = [@old, null] : !obj.ref
    func.func @fill(%a: !obj.ref, %b: !obj.ref, %c: !obj.ref) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i64
      %wide = obj.materialize @Wide(%zero, %a : i64, !obj.ref)
      %copy = func.call @copy(%wide) : (!obj.ref) -> !obj.ref
      obj.store_global %copy, @root : !obj.ref
      %new = obj.get_constant @new
      %old = obj.load_element %new[%c0] : !obj.ref
      obj.store_element %b, %old[%c0] : !obj.ref
      obj.store_element %c, %new[%c1] : !obj.ref
      func.return
    }
    func.func @fetch(%copy: !obj.ref) -> (!obj.ref, !obj.ref, !obj.ref) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %a = obj.load %copy[@Wide::@more] : !obj.ref
      %old = obj.get_constant @old
      %b = obj.load_element %old[%c0] : !obj.ref
      %new = obj.get_constant @new
      %c = obj.load_element %new[%c1] : !obj.ref
      func.return %a, %b, %c : !obj.ref, !obj.ref, !obj.ref
    }
    func.func @get_root() -> !obj.ref {
      %root = obj.load_global @root : !obj.ref
      func.return %root : !obj.ref
    }""")
    host["fill"](*map(host["box"], (2, 3, 4)))
    host["churn"](2_000_000)
    assert host.count("collections") > 0 or gc != "builtin"
    boxes = held, *host["fetch"](host["copy"](host["get_root"]()))
    assert list(map(host["unbox"], boxes)) == [1, 2, 3, 4]


def test_identity_hashes_go_on_from_one_module_to_the_next():
    def hashing(name):
        return f"""func.func @{name}() -> i32 {{
          %object = obj.alloc @A
          %hash = obj.identity_hash %object : i32
          func.return %hash : i32
        }}"""

    program = api.jit(read("obj.class @A {}" + hashing("f")), loadable=True)
    first = program["f"]()
    program.load(read(hashing("g")))
    both = """func.func @main() -> (i32, i32) {
      %f = func.call @f() : () -> i32
      %g = func.call @f() : () -> i32
      func.return %f, %g : i32, i32
    }"""
    assert (first, program["g"]()) == interpret("obj.class @A {}" + hashing("f") + both).results


def test_a_module_that_is_loaded_in_a_call_prints_in_order(capfd):
    host = Host(RUN.replace("%box =", "func.call @poll() : () -> ()\n%box ="))
    host.load_at_poll(1, plugin('printf.print_format "heard\\n"'))
    host["run"](1)
    print("after", flush=True)
    assert capfd.readouterr().out == "heard\nafter\n"


WAIT = """
func.func private @quiet() attributes {obj.no_callback}
func.func @wait() {
  func.call @poll() : () -> ()
  func.return
}
func.func @wait_quietly() {
  func.call @quiet() : () -> ()
  func.return
}"""


def test_a_load_is_refused_while_another_thread_is_inside():
    host = Host(RUN + WAIT, externals={"quiet": print})
    is_inside, may_leave = threading.Event(), threading.Event()
    host.turns.append(lambda: (is_inside.set(), may_leave.wait()))
    (other := threading.Thread(target=host["wait"])).start()
    is_inside.wait()
    try:
        with pytest.raises(api.Error, match="while another thread is in the program"):
            host.load(plugin())
    finally:
        may_leave.set()
        other.join()
    host.load(plugin(), "Plugin")
    assert host["run"](1) == 100


def test_calls_from_other_threads_wait_for_a_load():
    host, results, is_over = Host(RUN), set(), threading.Event()

    def call():
        while not is_over.wait(0.001):
            results.add(host["run"](1))
        results.add(host["run"](1))

    (other := threading.Thread(target=call)).start()
    try:
        while not host.recompiled:
            try:
                host.load(plugin(KEEP), "Plugin")
            except api.Error as error:
                if "another thread" not in str(error):
                    raise
    finally:
        is_over.set()
        other.join()
    assert results - {1} == {100}


def test_an_external_that_promises_no_callback_may_not_load():
    host = Host(WAIT, externals={"quiet": lambda: host.load(plugin())})
    with pytest.raises(api.Error, match="cannot load a module from here"):
        host["wait_quietly"]()
    host.load(plugin())


def test_a_program_that_nothing_refers_to_is_freed():
    host = Host(RUN)
    host.load(plugin())
    watched = weakref.ref(host.program._guest)
    del host
    python_gc.collect()
    assert watched() is None
