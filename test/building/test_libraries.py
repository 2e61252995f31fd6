"""C calls the public functions of a built library or object."""

import subprocess
import sys

import pytest
from native.programs import each_collector, each_real_collector, needs_boehm, needs_cc

from building.machines import HOST, INPUTS, each_machine
from xdsl_escape.cli import main

pytestmark = needs_cc

STACK = INPUTS / "stack.mlir"
each_product = pytest.mark.parametrize(("product", "name"), [("shared", "s.so"), ("obj", "s.o")])


def check_stack_host(machine, tmp_path, *inputs):
    host = machine.compile(tmp_path / "host", INPUTS / "stack_host.c", *inputs, "-pthread")
    status, output, error = machine.execute(host)
    assert (status, output) == (1, "28 500500\n")
    assert error.startswith(f"{STACK}:31:3: error: ")


@each_machine
@each_product
def test_the_runtime_starts_by_itself(tmp_path, machine, product, name):
    check_stack_host(machine, tmp_path, machine.build(STACK, tmp_path / name, "--emit", product))


@needs_boehm
@each_product
def test_the_collector_sees_globals_and_the_stacks_of_host_threads(tmp_path, product, name):
    code = HOST.build(STACK, tmp_path / name, "--emit", product, "--gc", "boehm")
    check_stack_host(HOST, tmp_path, code, *["-lgc"] * (product == "obj"))


def test_the_main_of_a_library_may_take_a_buffer(tmp_path):
    (source := tmp_path / "in.mlir").write_text("func.func @main(%b: memref<2xi64>) { return }")
    code = HOST.build(source, tmp_path / "code.o", "--emit", "obj")
    assert "main T" in subprocess.check_output(["nm", "-gP", code], text=True)


@each_real_collector
def test_python_loads_a_library(tmp_path, gc):
    library = HOST.build(STACK, tmp_path / "s.so", "--emit", "shared", "--gc", gc)
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).main(ctypes.c_int64(12)))"
    assert HOST.execute(sys.executable, "-c", script, library) == (0, "12\n", "")


@pytest.mark.parametrize(
    ("product", "entry_names"), [("shared", {"main"}), ("obj", {"main", "xdsl_escape_main"})]
)
def test_only_public_functions_and_the_hosts_calls_are_exported(tmp_path, product, entry_names):
    code = HOST.build(STACK, tmp_path / "code", "--emit", product)
    listing = subprocess.check_output(["nm", "-gP", "--defined-only", code], text=True)
    names = {line.split()[0] for line in listing.splitlines() if not line.startswith("_")}
    for_the_host = {"xdsl_escape_retain", "xdsl_escape_release", "xdsl_escape_retained"}
    assert names == {"box", "unbox", "push", "pop", *entry_names, *for_the_host}


@each_collector
def test_a_program_and_a_library_each_have_their_runtime(tmp_path, gc):
    library = HOST.build(STACK, tmp_path / "s.so", "--emit", "shared", "--gc", gc)
    (source := tmp_path / "user.mlir").write_text("""
    func.func private @push(i64)
    func.func private @pop() -> i64
    func.func @main(%n: i64) -> i64 {
      func.call @push(%n) : (i64) -> ()
      %top = func.call @pop() : () -> i64
      func.return %top : i64
    }""")
    program = HOST.build(source, tmp_path / "program", "--gc", gc, "--link", str(library))
    assert HOST.execute(program, "3") == (0, "3\n", "")


@each_collector
def test_a_thread_of_c_calls_back_into_a_program(tmp_path, gc):
    (source := tmp_path / "program.mlir").write_text(f"""{STACK.read_text()}
    func.func private @push_in_thread()
    func.func @start() -> i64 {{
      func.call @push_in_thread() : () -> ()
      %top = func.call @pop() : () -> i64
      func.return %top : i64
    }}""")
    (helper := tmp_path / "helper.c").write_text("""#include <pthread.h>
    void push(long);
    static void *work(void *unused) { push(8); return 0; }
    void push_in_thread(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
    """)
    code = HOST.build(source, tmp_path / "p.o", "--emit", "obj", "--entry", "start", "--gc", gc)
    program = HOST.compile(tmp_path / "p", code, helper, "-pthread", *["-lgc"] * (gc == "boehm"))
    assert HOST.execute(program) == (0, "8\n", "")


@pytest.mark.parametrize("name", ["fflush", "sin", "memset"])
def test_a_function_that_would_replace_one_of_libc_is_refused(tmp_path, capfd, name):
    (source := tmp_path / "clash.mlir").write_text(f"""func.func @{name}(%x: f64, %ok: i1) -> f64 {{
      cf.assert %ok, "no"
      %y = math.sin %x : f64
      func.return %y : f64
    }}""")
    assert main(["build", str(source), "--emit", "obj", "-o", str(tmp_path / "o")]) == 1
    assert capfd.readouterr().err.startswith(f"{source}:1:1: error: cannot export @{name}: ")


def test_a_function_may_share_its_name_with_a_private_one_of_the_runtime(tmp_path):
    source = tmp_path / "names.mlir"
    source.write_text("func.func @collect(%n: i32) -> i32 { func.return %n : i32 }")
    (host := tmp_path / "host.c").write_text("int collect(int); int main() { return collect(4); }")
    code = HOST.build(source, tmp_path / "names.o", "--emit", "obj")
    assert HOST.execute(HOST.compile(tmp_path / "host", host, code))[0] == 4


C_TYPES = {
    "i1": "_Bool",
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long",
    "f32": "float",
    "f64": "double",
}
RESULTS = [
    *([type] for type in C_TYPES),
    *(pair.split() for pair in ("i64 i64", "i32 i32", "f32 f32", "f64 f64", "i64 f64", "f32 i32")),
    *(pair.split() for pair in ("f64 i1", "f32 f64", "i1 i8 i16", "f32 f32 f32", "i32 f32 f32")),
    *(many.split() for many in ("i64 i1 i64", "f64 f64 f64 f64", "f32 f32 f32 f32 f32")),
]


def relay(number, types):
    """C calls `ours`, which calls C's `theirs`. Each gives back a narrowed form of its argument."""
    listed = ", ".join(types)
    mlir = f"""
    func.func private @theirs{number}(i32) -> ({listed})
    func.func @ours{number}(%wide: i64) -> ({listed}) {{
      %n = arith.trunci %wide : i64 to i32
      %r:{len(types)} = func.call @theirs{number}(%n) : (i32) -> ({listed})
      func.return {", ".join(f"%r#{index}" for index in range(len(types)))} : {listed}
    }}"""
    fields = "".join(f"{C_TYPES[type]} f{index}; " for index, type in enumerate(types))
    result = f"struct {{ {fields}}}" if len(types) > 1 else C_TYPES[types[0]]
    values = ", ".join(f"(long)n - {index}" for index in range(len(types)))
    checks = " && ".join(
        f"r{f'.f{index}' * (len(types) > 1)} == ({C_TYPES[type]})(-3 - {index})"
        for index, type in enumerate(types)
    )
    c = f"""
    typedef {result} R{number};
    R{number} ours{number}(long);
    R{number} theirs{number}(int n) {{ return (R{number}){{ {values} }}; }}
    int check{number}(void) {{ R{number} r = ours{number}(0x1fffffffd); return {checks}; }}"""
    return mlir, c


@each_machine
def test_results_travel_as_c_has_them(tmp_path, machine):
    mlir, c = zip(*(relay(*case) for case in enumerate(RESULTS)), strict=True)
    reports = "".join(f'if (!check{n}()) puts("{types}");' for n, types in enumerate(RESULTS))
    (source := tmp_path / "relay.mlir").write_text("".join(mlir))
    (host := tmp_path / "host.c").write_text(
        f'#include <stdio.h>\n{"".join(c)}\nint main(void) {{ {reports} puts("done"); }}'
    )
    code = machine.build(source, tmp_path / "relay.o", "--emit", "obj")
    assert machine.execute(machine.compile(tmp_path / "host", host, code)) == (0, "done\n", "")


def test_run_takes_a_struct_from_c_too(tmp_path, capfd):
    mlir, c = relay(0, ["i64", "f32", "i64"])
    (source := tmp_path / "relay.mlir").write_text(mlir)
    (code := tmp_path / "theirs.c").write_text(c.partition("int check")[0])
    library = HOST.compile(tmp_path / "theirs.so", "-shared", "-fPIC", code)
    assert main(["run", str(source), "--entry", "ours0", "--arg", "5", "--link", str(library)]) == 0
    assert capfd.readouterr().out == "5\n4.0\n3\n"
