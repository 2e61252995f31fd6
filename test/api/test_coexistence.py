"""Programs share a process with each other, with other libraries and with the host."""

import os
import subprocess

import pytest
from native.programs import each_collector, each_real_collector, needs_boehm, needs_cc, parse

from api.modules import BOXES, MANY, in_new_python
from xdsl_escape import api

# Its code, constants and globals are three sections, which must stay within reach of each other.
TOTAL = """
obj.global @total : f64 = 1.5
func.func @add(%x: f64) -> f64 {
  %c = arith.constant 3.25 : f64
  %t = obj.load_global @total : f64
  %m = arith.mulf %x, %c : f64
  %s = arith.addf %t, %m : f64
  obj.store_global %s, @total : f64
  func.return %s : f64
}"""


def test_programs_may_lie_far_apart():
    printed = in_new_python(f"""
        import mmap
        from api.modules import api, parse
        module, programs, pages = parse({TOTAL!r}), [], []
        for number in range(100):
            programs.append(api.jit(module))
            # Single free pages between the programs tempt a linker to scatter the sections.
            pages += (mmap.mmap(-1, mmap.PAGESIZE) for _ in range(8))
            if number % 3 == 2:
                pages[-20].close(), pages[-12].close()
        print({{program["add"](2.0) for program in programs}})
    """)
    assert printed == "{8.0}\n"


@each_collector
def test_a_closed_program_leaves_nothing_mapped(gc):
    printed = in_new_python(f"""
        from api.modules import BOXES, api, parse
        def executable_bytes():
            rows = (line.split() for line in open("/proc/self/maps"))
            spans = (row[0].split("-") for row in rows if "x" in row[1] and len(row) == 5)
            return sum(int(end, 16) - int(start, 16) for start, end in spans)
        sizes, module = set(), parse(BOXES)
        for number in range(5):
            with api.jit(module, gc={gc!r}) as program:
                assert program["unbox"](program["box"](number)) == number
                while_open = executable_bytes()
            sizes.add(executable_bytes())
        print(len(sizes), while_open > max(sizes))
    """)
    assert printed == "1 True\n"


def test_a_closed_program_leaves_little_of_llvm_behind():
    printed = in_new_python("""
        import ctypes, gc
        from api.modules import BOXES, api, parse
        class Statistics(ctypes.Structure):
            _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t),
                        ("after", ctypes.c_size_t * 2)]
        mallinfo, module = ctypes.CDLL(None).mallinfo2, parse(BOXES)
        mallinfo.restype = Statistics
        def in_use_after(programs):
            for _ in range(programs):
                api.jit(module).close()
            gc.collect()
            return mallinfo().in_use
        first = in_use_after(5)
        print((in_use_after(20) - first) // 20)
    """)
    # The passes of one program take about 70 KB.
    assert int(printed) < 20_000


@each_real_collector
def test_programs_keep_their_roots_as_others_close(gc):
    module = parse(BOXES)
    programs = [api.jit(module, gc=gc) for _ in range(5)]
    for number, program in enumerate(programs):
        program["keep"](program["box"](number))
    for program in programs[::2]:
        program.close()
    programs[1]["churn"](3 * MANY)
    assert [program["unbox"](program["fetch"]()) for program in programs[1::2]] == [1, 3]


def test_each_program_collects_its_own_heap():
    busy, idle = (api.jit(parse(BOXES), count=True) for _ in range(2))
    box = idle["box"](4)
    busy["churn"](MANY)
    assert busy.counters()["collections"] > 0 == idle.counters()["collections"]
    assert idle["unbox"](box) == 4


def test_a_closed_program_gives_its_heap_back():
    printed = in_new_python("""
        from api.modules import BOXES, jit
        def mapped_mebibytes():
            return int(open("/proc/self/statm").read().split()[0]) >> 8
        program = jit(BOXES, gc="none")
        program["churn"](2**22)
        while_open = mapped_mebibytes()
        program.close()
        print(while_open - mapped_mebibytes())
    """)
    assert int(printed) >= 64


@needs_cc
def test_a_library_of_the_process_may_keep_a_reference_in_a_global(tmp_path):
    library = str(tmp_path / "keeper.so")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    c = "static void *held; void hold(void *box) { held = box; } void *give(void) { return held; }"
    subprocess.run(command, input=c, text=True, check=True)
    text = f"""{BOXES}
    func.func private @hold(!obj.ref)
    func.func private @give() -> !obj.ref
    func.func @lend(%box: !obj.ref) {{ func.call @hold(%box) : (!obj.ref) -> () func.return }}
    func.func @take() -> !obj.ref {{
      %box = func.call @give() : () -> !obj.ref
      func.return %box : !obj.ref
    }}"""
    printed = in_new_python(f"""
        import ctypes
        from api.modules import MANY, jit
        ctypes.CDLL({library!r}, ctypes.RTLD_GLOBAL)
        program = jit({text!r})
        program["lend"](program["box"](7))
        program["churn"](5 * MANY)
        print(program["unbox"](program["take"]()))
    """)
    assert printed == "7\n"


OTHER_LIBRARY = """
#include <gc.h>
static int freed;
static void *volatile held[100];
static void count(void *object, void *unused) { freed++; }
void start(void) {
  GC_INIT();
  for (int i = 0; i < 100; i++) GC_register_finalizer(held[i] = GC_MALLOC(64), count, 0, 0, 0);
}
int collect(void) { GC_gcollect(); GC_gcollect(); GC_invoke_finalizers(); return freed; }
"""


@needs_cc
@needs_boehm
@pytest.mark.parametrize("is_first", [True, False])
def test_another_user_of_libgc_keeps_its_objects(tmp_path, is_first):
    library = str(tmp_path / "other.so")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-lgc", "-o", library]
    subprocess.run(command, input=OTHER_LIBRARY, text=True, check=True)
    printed = in_new_python(f"""
        import ctypes
        from api.modules import BOXES, MANY, jit
        if not {is_first}:
            jit(BOXES, gc="boehm")
        other = ctypes.CDLL({library!r})
        other.start()
        program = jit(BOXES, gc="boehm")
        program["keep"](program["box"](7))
        program["churn"](MANY)
        print(other.collect(), program["unbox"](program["fetch"]()))
    """)
    assert printed == "0 7\n"


@needs_boehm
def test_the_settings_of_a_started_libgc_stay():
    printed = in_new_python("""
        import ctypes
        from api.modules import BOXES, jit
        collector = ctypes.CDLL("libgc.so.1")
        collector.GC_set_no_dls(1)
        collector.GC_init()
        names = "no_dls free_space_divisor max_retries warn_proc on_collection_event".split()
        before = [collector[f"GC_get_{name}"]() for name in names]
        jit(BOXES, gc="boehm", libraries=["libm.so.6"])
        print([collector[f"GC_get_{name}"]() for name in names] == before)
    """)
    assert printed == "True\n"


@needs_boehm
def test_a_libgc_without_interior_pointers_is_refused():
    printed = in_new_python("""
        import ctypes
        from api.modules import BOXES, api, jit
        collector = ctypes.CDLL("libgc.so.1")
        collector.GC_set_all_interior_pointers(0)
        collector.GC_init()
        try:
            jit(BOXES, gc="boehm")
        except api.Error as error:
            print(error)
    """)
    assert "needs interior pointers" in printed


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("is_unbuffered", ["", "1"])
def test_output_to_a_full_disk_raises(monkeypatch, is_unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", is_unbuffered)
    printed = in_new_python("""
        import os
        from api.modules import api, jit
        program = jit('func.func @f() { printf.print_format "text " func.return }')
        usual = os.dup(1)
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
        try:
            program["f"]()
        except api.Error as error:
            os.dup2(usual, 1)
            program["f"]()
            print(error)
    """)
    assert printed == "text error: cannot write all the output\n"
