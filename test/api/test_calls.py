"""Calls in both directions, and the values that cross."""

import copy
import gc as python_gc
import math
import weakref

import pytest
from native.programs import each_collector, each_real_collector, needs_boehm, parse, read, run

from api.modules import ARRAYS, BOXES, MANY, in_new_python, jit
from xdsl_escape import api
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS


def echo(types):
    """`@main` hands its arguments to `@python`, and gives what that gives."""
    parameters = ", ".join(f"%a{index}: {type}" for index, type in enumerate(types))
    arguments, results = (", ".join(f"%{v}{i}" for i in range(len(types))) for v in "ar")
    listed = ", ".join(types)
    return f"""func.func private @python({listed}) -> ({listed})
    func.func @main({parameters}) -> ({listed}) {{
      {results} = func.call @python({arguments}) : ({listed}) -> ({listed})
      func.return {results} : {listed}
    }}"""


@pytest.mark.parametrize(
    ("type", "given", "seen"),
    [
        ("i1", 1, True),
        ("si1", -1, -1),
        ("i8", 255, -1),
        ("ui8", 255, 255),
        ("i32", -(2**31), -(2**31)),
        ("index", 2**63 - 1, 2**63 - 1),
        ("i100", -(2**99), -(2**99)),
        ("f16", 0.1, 0.0999755859375),
        ("f32", 1e300, math.inf),
        ("f64", 3, 3.0),
        ("!obj.ref", None, None),
    ],
)
def test_a_value_crosses_both_ways(type, given, seen):
    log = []
    with jit(echo([type]), externals={"python": lambda x: log.append(x) or x}) as program:
        log.append(program["main"](given))
    assert list(map(repr, log)) == [repr(seen)] * 2


def test_several_results_are_a_tuple():
    externals = {"python": lambda a, b, c, d: (not a, b * 2, c + 1, d)}
    with jit(echo(["i1", "f32", "i128", "!obj.ref"]), externals=externals) as program:
        assert program["main"](False, 1.5, 2**100, None) == (True, 3.0, 2**100 + 1, None)


def test_any_name_can_be_called():
    text = r"""func.func private @"a \"b\""() -> i64
    func.func @xdsl_escape_alloc() -> i64 {
      %x = func.call @"a \"b\""() : () -> i64
      func.return %x : i64
    }"""
    assert jit(text, externals={'a "b"': lambda: 7})["xdsl_escape_alloc"]() == 7


def test_an_external_comes_before_libm():
    text = echo(["f64"]).replace("@python", "@sqrt")
    assert jit(text)["main"](9.0) == 3.0
    assert jit(text, externals={"sqrt": lambda x: -x})["main"](9.0) == -9.0


@pytest.mark.parametrize(
    ("type", "arguments", "error", "message"),
    [
        ("i8", (), TypeError, r"@main takes \(i8\), but was given 0"),
        ("i8", (1.0,), TypeError, "argument 1 of @main"),
        ("i8", (256,), OverflowError, "from -128 to 255"),
        ("ui8", (-1,), OverflowError, "from 0 to 255"),
        ("f64", ("1",), TypeError, "f64 takes a number, not str"),
        ("f64", (10**400,), OverflowError, "argument 1 of @main"),
        ("!obj.ref", (0,), TypeError, "takes a Reference or None, not int"),
    ],
)
def test_wrong_arguments(type, arguments, error, message):
    with pytest.raises(error, match=message):
        jit(echo([type]), externals={"python": lambda x: x})["main"](*arguments)


@pytest.mark.parametrize(
    ("returned", "error"), [(1, TypeError), ((1,), TypeError), ((1, 256), OverflowError)]
)
def test_wrong_results_of_a_callback(returned, error):
    with pytest.raises(error, match="the external @python"):
        jit(echo(["i8", "i8"]), externals={"python": lambda *_: returned})["main"](1, 2)


def test_the_module_is_compiled_as_it_is_and_left_alone():
    module = parse(BOXES)
    before = str(module)
    with api.jit(module, count=True) as program:
        assert program["churn"](5) is None
        program["churn"](2)
    assert str(module) == before
    assert program.counters() == {
        "heap_allocations": 7,
        "heap_bytes": 7 * 16,
        "lock_acquisitions": 0,
        "zone_allocations": 0,
        "peak_zone_bytes": 0,
        "collections": 0,
        "collected_bytes": 0,
        "peak_live_bytes": 0,
        "pause_nanoseconds": 0,
    }


@each_collector
def test_references_are_equal_by_identity(gc):
    with jit(BOXES, gc=gc) as program:
        box, twin = program["box"](1), program["box"](1)
        program["keep"](box)
        assert program["fetch"]() == box != twin
        assert len({program["fetch"](), box, twin}) == 2


def test_a_reference_cannot_be_forged():
    with pytest.raises(TypeError):
        api.Reference()
    with pytest.raises(TypeError):
        copy.copy(jit(BOXES)["box"](1))


@each_collector
def test_python_and_globals_keep_objects_alive(gc):
    with jit(BOXES, gc=gc) as program:
        boxes = [program["box"](value) for value in range(200)]
        program["keep"](program["box"](77))
        program["churn"](MANY)
        assert list(map(program["unbox"], boxes)) == list(range(200))
        assert program["unbox"](program["fetch"]()) == 77


def test_an_object_that_python_drops_makes_room_under_a_limit():
    with jit(ARRAYS, heap_limit=2**23) as program:
        kept = [program["array"](2**20) for _ in range(7)]
        with pytest.raises(api.Error, match=r"^error: out of memory: .* limited to 8388608 bytes$"):
            program["array"](2**20)
        kept.clear()
        assert all(program["array"](2**20) for _ in range(100))


def test_a_reference_may_outlive_its_program():
    with jit(BOXES) as program:
        box = program["box"](1)
    watched = weakref.ref(box)
    del box
    assert watched() is None


@needs_boehm
def test_an_object_that_python_drops_is_collected():
    text = """func.func private @GC_get_heap_size() -> index
    func.func @array(%n: index) -> (!obj.ref, index) {
      %array = obj.alloc_array %n : i8
      %size = func.call @GC_get_heap_size() : () -> index
      func.return %array, %size : !obj.ref, index
    }"""
    array = jit(text, gc="boehm")["array"]
    sizes = [array(2**16)[1] for _ in range(4000)]
    assert sizes[-1] - sizes[0] < 1000 * 2**16


@each_collector
def test_a_callback_reads_what_an_exit_rebuilt(gc):
    module = parse(f"""{BOXES}
    func.func private @resume(!obj.ref) -> i64
    func.func @main(%x: i64, %ok: i1) -> i64 {{
      %box = obj.materialize @Box(%x : i64)
      obj.guard %ok else {{
        %late = func.call @resume(%box) : (!obj.ref) -> i64
        obj.exit %late : i64
      }}
      %value = obj.load %box[@Box::@value] : i64
      func.return %value : i64
    }}""")
    api.optimize(module)

    def resume(box):
        program["churn"](MANY)
        return -program["unbox"](box)

    with api.jit(module, externals={"resume": resume}, gc=gc, count=True) as program:
        assert program["main"](5, True) == 5
        assert program.counters()["heap_allocations"] == 0
        assert program["main"](5, False) == -5


@each_collector
@pytest.mark.parametrize("other_gc", ["builtin", pytest.param("boehm", marks=needs_boehm)])
def test_programs_coexist(gc, other_gc):
    first, second = jit(BOXES, gc=gc), jit(BOXES, gc=other_gc)
    first["keep"](box := first["box"](1))
    assert second["fetch"]() is None
    second["keep"](second["box"](2))
    with pytest.raises(TypeError, match="another program"):
        second["unbox"](box)
    first.close()
    second["churn"](MANY)
    assert second["unbox"](second["fetch"]()) == 2


@each_real_collector
def test_the_command_can_fork_after_the_collector_has_started(gc):
    with jit(BOXES, gc=gc):
        assert run(read("roots.mlir"), arguments=[MANY], gc=gc).output == b"7777777"


def test_closing_waits_for_the_running_call():
    program = jit(echo(["i64"]), externals={"python": lambda x: program.close() or x})
    main = program["main"]
    assert main(4) == 4
    with pytest.raises(api.Error, match="closed"):
        main(4)
    program.close()


def test_a_function_keeps_its_program_and_nothing_else_does():
    program = jit(BOXES)
    box, unbox, watched = program["box"], program["unbox"], weakref.ref(program._guest)
    del program
    python_gc.collect()
    assert unbox(box(3)) == 3
    del box, unbox
    python_gc.collect()
    assert watched() is None


def test_output_stays_in_order():
    printed = in_new_python('''
        from api.modules import jit
        program = jit("""func.func private @python()
        func.func @main() {
          printf.print_format "b"
          func.call @python() : () -> ()
          printf.print_format "d"
          func.return
        }""", externals={"python": lambda: print(end="c")})
        print(end="a")
        program["main"]()
        print(end="e")
    ''')
    assert printed == "abcde"


# What lowering makes of 10,000 globals, as a loop, which is much quicker to compile.
MANY_ROOTS = f"""llvm.mlir.global internal @cells() : !llvm.array<10000 x i64>
llvm.func @xdsl_escape_add_root(!llvm.ptr, i64)
llvm.func @{REGISTER_ROOTS}() {{
  %cells = llvm.mlir.addressof @cells : !llvm.ptr
  %first = arith.constant 0 : i64
  %word = arith.constant 8 : i64
  %end = arith.constant 80000 : i64
  scf.for %at = %first to %end step %word : i64 {{
    %cell = llvm.getelementptr %cells[%at] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.call @xdsl_escape_add_root(%cell, %word) : (!llvm.ptr, i64) -> ()
  }}
  llvm.return
}}
func.func @main(%x: i64) -> i64 {{
  func.return %x : i64
}}"""


@needs_boehm
def test_more_globals_than_the_collector_has_ranges():
    assert run(MANY_ROOTS, "main", [7], gc="boehm").results == (7,)
    with jit(MANY_ROOTS, gc="boehm") as program:
        assert program["main"](7) == 7
