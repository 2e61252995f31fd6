"""An error leaves Python alive and the program usable."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from native.programs import each_collector

from api.modules import BOXES, MANY, in_new_python, jit
from xdsl_escape import api

FAILING = f"""{BOXES}
func.func @element(%length: index, %i: index) -> i8 {{
  %array = obj.alloc_array %length : i8
  func.call @keep(%array) : (!obj.ref) -> ()
  %value = obj.load_element %array[%i] : i8
  func.return %value : i8
}}
func.func @check(%ok: i1) {{
  cf.assert %ok, "100% sure"
  func.return
}}
func.func @unlock(%box: !obj.ref) {{
  obj.unlock %box
  func.return
}}
func.func @recurse(%depth: i64) -> i64 {{
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %ends = arith.cmpi eq, %depth, %zero : i64
  cf.cond_br %ends, ^end, ^deeper
^end:
  func.return %one : i64
^deeper:
  %box = obj.materialize @Box(%depth : i64)
  func.call @drop(%box) : (!obj.ref) -> ()
  %less = arith.subi %depth, %one : i64
  %below = func.call @recurse(%less) : (i64) -> i64
  %value = arith.divsi %depth, %below : i64
  func.return %value : i64
}}
func.func private @memset(index, i32, index) -> index
func.func @buffer(%bytes: index) {{
  %buffer = memref.alloca(%bytes) : memref<?xi8>
  %start = "memref.extract_aligned_pointer_as_index"(%buffer) : (memref<?xi8>) -> index
  %zero = arith.constant 0 : i32
  %same = func.call @memset(%start, %zero, %bytes) : (index, i32, index) -> index
  func.return
}}
func.func private @look(!obj.ref)
func.func @large_frame() {{
  %length = arith.constant 8000000 : index
  %array = obj.alloc_array stack %length : i8
  func.call @look(%array) : (!obj.ref) -> ()
  func.return
}}"""


@pytest.fixture
def small_thread():
    """Its stack has 1 MiB, or up to 4 if glibc hands it that of a thread which has ended."""
    usual = threading.stack_size(2**20)
    with ThreadPoolExecutor(1) as pool:
        yield lambda *call: pool.submit(*call).result()
    threading.stack_size(usual)


@each_collector
def test_program_errors(gc, small_thread):
    with jit(FAILING, gc=gc, externals={"look": print}) as program:
        box = program["box"](9)
        for name, arguments, message in [
            ("unbox", [None], r"^test\.mlir:9:3: error: null reference$"),
            ("element", [2, 5], "index 5"),
            ("element", [-1, 0], "negative"),
            ("element", [2**60, 0], "out of memory"),
            ("check", [False], "100% sure"),
            ("unlock", [box], "does not hold"),
            ("recurse", [10**7], "stack overflow"),
            ("buffer", [2**23], "stack overflow"),
            ("large_frame", [], "stack overflow"),
        ]:
            with pytest.raises(api.Error, match=message):
                small_thread(program[name], *arguments)
            assert small_thread(program["recurse"], 100) == 100
        program["buffer"](1000)
        program["churn"](MANY)
        assert program["unbox"](box) == 9


NESTING = f"""{BOXES}
func.func private @python(i64) -> i64
func.func @main(%x: i64) -> i64 {{
  %y = func.call @python(%x) : (i64) -> i64
  %box = obj.materialize @Box(%y : i64)
  func.call @keep(%box) : (!obj.ref) -> ()
  func.return %y : i64
}}"""


@pytest.mark.parametrize("error", [ValueError("mine"), KeyboardInterrupt(), SystemExit(3)])
def test_an_exception_passes_through_nested_calls(error):
    def python(depth):
        if depth == 0:
            raise error
        return program["main"](depth - 1)

    program = jit(NESTING, externals={"python": python})
    with pytest.raises(type(error)) as caught:
        program["main"](3)
    assert caught.value is error
    assert program["fetch"]() is None


def test_a_callback_can_catch_the_error_of_an_inner_call():
    def python(x):
        with pytest.raises(api.Error, match="null"):
            program["unbox"](None)
        return x + 1

    program = jit(NESTING, externals={"python": python})
    assert program["main"](1) == 2


def test_endless_recursion_through_python():
    program = jit(NESTING, externals={"python": lambda x: program["main"](x)})
    with pytest.raises((RecursionError, api.Error)):
        program["main"](1)
    assert program["unbox"](program["box"](1)) == 1


BUFFERS = """func.func private @python(memref<1xi8>)
func.func @takes(%buffer: memref<1xi8>) {
  func.return
}"""


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (NESTING, {}, r"test\.mlir:\d+:1: error: unresolved symbol @python.*externals"),
        (BOXES, {"externals": {"box": print}}, "@box has a body"),
        (BUFFERS, {"externals": {"python": print}}, "takes or gives memref<1xi8>"),
        ("llvm.func @labs(i64) -> i64", {"externals": {"labs": abs}}, "declare it with func.func"),
        (BOXES, {"gc": "mine"}, "gc is 'builtin', 'boehm' or 'none', not 'mine'"),
        (BOXES, {"heap_limit": 0}, "a heap limit is from 1 to"),
        (BOXES, {"heap_limit": "64M"}, "bytes, not '64M'"),
        (BOXES, {"heap_limit": 2**30, "gc": "boehm"}, "set GC_MAXIMUM_HEAP_SIZE"),
        (BOXES, {"libraries": ["./missing.so"]}, "cannot load the library"),
        ('"test.op"() : () -> ()', {}, r"test\.mlir:1:1: error: cannot lower test\.op"),
    ],
)
def test_what_cannot_be_compiled(text, options, message):
    with pytest.raises(api.Error, match=message):
        jit(text, **options)


def test_what_cannot_be_called():
    program = jit(BOXES + BUFFERS, externals={"dropped_by_a_pass": print})
    for name in ("missing", "drop", "python"):
        with pytest.raises(api.Error, match=f"no public func.func @{name}"):
            program[name]
    with pytest.raises(api.Error, match="takes or gives memref<1xi8>"):
        program["takes"]
    with pytest.raises(api.Error, match="count=True"):
        program.counters()
    with pytest.raises(TypeError, match="not callable"):
        jit(NESTING, externals={"python": 1})


def within_address_space(mebibytes, script):
    """Returns what the script prints, in a Python that may map so much more than it has."""
    return in_new_python(f"""
        import resource
        from api.modules import BOXES, api, parse
        import xdsl_escape.native.jit.guest
        module = parse(BOXES)
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + {mebibytes} * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        {script}
    """)


def test_a_heap_that_the_system_refuses_is_an_error():
    script = """
        program = api.jit(module, gc="none")
        box = program["box"](7)
        try:
            program["churn"](2**28)
        except api.Error as error:
            print(error)
        print(program["unbox"](box))"""
    error, seven = within_address_space(128, script).splitlines()
    assert error.startswith("error: out of memory: the system refuses the heap")
    assert seven == "7"


def test_many_programs_fit_in_little_address_space():
    script = """
        programs = [api.jit(module) for _ in range(20)]
        print(sum(program["unbox"](program["box"](1)) for program in programs))"""
    assert within_address_space(128, script) == "20\n"


FAILING_IN_A_ZONE = """obj.class @Node { obj.field @next : !obj.ref }
func.func @fail(%n: index, %ok: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %zone = obj.zone_open
  %large = obj.alloc_array zone(%zone) %n : i64
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %large) -> (!obj.ref) {
    %node = obj.materialize zone(%zone) @Node(%rest : !obj.ref)
    scf.yield %node : !obj.ref
  }
  cf.assert %ok, "no"
  obj.zone_close %zone
  func.return
}"""


def test_a_failed_call_leaks_no_zone():
    with jit(FAILING_IN_A_ZONE, heap_limit=2**20, count=True) as program:
        for _ in range(500):
            with pytest.raises(api.Error, match=r"no$"):
                program["fail"](5000, False)
        assert program.counters()["collections"] > 10
