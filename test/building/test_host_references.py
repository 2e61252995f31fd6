"""Objects stay alive while C keeps them in its own heap, or works with them on its own threads."""

import pytest
from api.modules import BOXES, in_new_python
from native.programs import each_collector, each_real_collector, needs_boehm, needs_cc

from building.machines import HOST, each_machine
from xdsl_escape.cli import main

pytestmark = needs_cc

PRELUDE = """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
void *box(long), churn(long), *xdsl_escape_retain(void *), xdsl_escape_release(void *);
long unbox(void *);
"""
KEEPER = f"""{PRELUDE}
enum {{ COUNT = 50000, THREADS = 3 }};
static void *keep_boxes(void *unused) {{
  void **boxes = malloc(COUNT * sizeof *boxes);
  long wrong = 0;
  for (long i = 0; i < COUNT; i++) boxes[i] = xdsl_escape_retain(xdsl_escape_retain(box(i)));
  for (long i = 0; i < COUNT; i++) xdsl_escape_release(boxes[i]);
  churn(1000000);
  for (long i = 0; i < COUNT; i++) wrong += unbox(boxes[i]) != i, xdsl_escape_release(boxes[i]);
  return (void *)wrong;
}}
int main(void) {{
  pthread_t threads[THREADS];
  void *wrong;
  xdsl_escape_release(xdsl_escape_retain(0));
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, keep_boxes, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], &wrong), printf("%ld", (long)wrong);
}}"""


@needs_boehm
def test_a_reference_lives_until_its_last_release(tmp_path):
    assert HOST.run_with_c(tmp_path, BOXES, KEEPER, "--gc", "boehm", cc=["-lgc"]) == "000"


@each_machine
def test_so_it_does_under_the_default_collector(tmp_path, machine):
    assert machine.run_with_c(tmp_path, BOXES, KEEPER) == "000"


@needs_boehm
def test_a_released_object_is_collected(tmp_path):
    c = f"""{PRELUDE}
    unsigned long GC_get_heap_size(void);
    int main(void) {{
      void **boxes = calloc(1000, sizeof *boxes);
      for (long i = 0; i < 4000000; i++) {{
        xdsl_escape_release(boxes[i % 1000]);
        boxes[i % 1000] = xdsl_escape_retain(box(i));
      }}
      printf("%lu", GC_get_heap_size() >> 20);
    }}"""
    assert int(HOST.run_with_c(tmp_path, BOXES, c, "--gc", "boehm", cc=["-lgc"])) < 16


@each_machine
def test_a_hosts_globals_and_stacks_are_roots(tmp_path, machine, monkeypatch):
    c = f"""{PRELUDE}
    #include <unistd.h>
    static void *volatile kept[100];
    static int ready[2], done[2];
    static __attribute__((noinline)) void fill(void) {{
      for (long i = 0; i < 100; i++) kept[i] = box(i);
    }}
    static void *block_in_c(void *unused) {{
      char byte = 0;
      void *held = box(42);
      return (void *)(write(ready[1], &byte, 1) + read(done[0], &byte, 1) + unbox(held));
    }}
    int main(void) {{
      pthread_t thread;
      char byte = 0;
      long sum = pipe(ready) + pipe(done);
      void *result;
      fill();
      pthread_create(&thread, 0, block_in_c, 0);
      sum += read(ready[0], &byte, 1);
      churn(300);
      sum += write(done[1], &byte, 1) + pthread_join(thread, &result);
      for (long i = 0; i < 100; i++) sum += unbox(kept[i]);
      printf("%ld %ld", sum, (long)result);
    }}"""
    monkeypatch.setenv("XDSL_ESCAPE_COLLECT_EVERY", "3")
    assert machine.run_with_c(tmp_path, BOXES, c) == "4952 44"


def test_a_released_object_makes_room_under_a_limit(tmp_path):
    c = f"""{PRELUDE}
    int main(void) {{
      void **boxes = calloc(1000, sizeof *boxes);
      for (long i = 0; i < 1000000; i++) {{
        xdsl_escape_release(boxes[i % 1000]);
        boxes[i % 1000] = xdsl_escape_retain(box(i));
      }}
      printf("%ld", unbox(boxes[0]));
    }}"""
    assert HOST.run_with_c(tmp_path, BOXES, c, "--heap-limit", "1M") == "999000"


CALLED_BACK = f"""{BOXES}
func.func private @in_threads(!llvm.ptr) -> i64
func.func private @same(!obj.ref) -> !obj.ref
func.func private @work(%value: i64) -> i64 {{
  %many = arith.constant 1000000 : index
  %box = func.call @box(%value) : (i64) -> !obj.ref
  %same = func.call @same(%box) : (!obj.ref) -> !obj.ref
  func.call @churn(%many) : (index) -> ()
  %kept = func.call @unbox(%same) : (!obj.ref) -> i64
  func.return %kept : i64
}}
func.func @main() -> i64 {{
  %work = llvm.mlir.addressof @work : !llvm.ptr
  %sum = func.call @in_threads(%work) : (!llvm.ptr) -> i64
  func.return %sum : i64
}}"""
IN_THREADS = """#include <pthread.h>
void *same(void *box) { return box; }
static long (*work)(long);
static void *twice(void *value) { return (void *)work(work((long)value)); }
long in_threads(long (*given)(long)) {
  pthread_t threads[3];
  long sum = 0;
  void *result;
  work = given;
  for (long i = 0; i < 3; i++) pthread_create(&threads[i], 0, twice, (void *)(10 + i));
  for (long i = 0; i < 3; i++) pthread_join(threads[i], &result), sum += (long)result;
  return sum + work(100);
}
"""


@each_real_collector
def test_a_thread_that_calls_by_address_is_attached(tmp_path, capfd, gc):
    (source := tmp_path / "in.mlir").write_text(CALLED_BACK)
    (c := tmp_path / "threads.c").write_text(IN_THREADS)
    library = HOST.compile(tmp_path / "threads.so", "-shared", "-fPIC", c)
    assert main(["run", str(source), "--gc", gc, "--link", str(library)]) == 0
    assert capfd.readouterr().out == "133\n"


RETAINING = """#include <stdlib.h>
void *xdsl_escape_retain(void *), xdsl_escape_release(void *);
static void **cells;
void hold(long index, void *box) {
  if (!cells) cells = calloc(1000, sizeof *cells);
  xdsl_escape_release(cells[index]);
  cells[index] = xdsl_escape_retain(box);
}
void *held(long index) { return cells[index]; }"""
LENDER = f"""{BOXES}
func.func private @hold(index, !obj.ref)
func.func private @held(index) -> !obj.ref
func.func @main() -> i64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 1000 : index
  %many = arith.constant 5000000 : index
  %zero = arith.constant 0 : i64
  scf.for %i = %c0 to %count step %c1 {{
    %value = arith.index_cast %i : index to i64
    %box = func.call @box(%value) : (i64) -> !obj.ref
    func.call @hold(%i, %box) : (index, !obj.ref) -> ()
  }}
  func.call @churn(%many) : (index) -> ()
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%before = %zero) -> (i64) {{
    %box = func.call @held(%i) : (index) -> !obj.ref
    %value = func.call @unbox(%box) : (!obj.ref) -> i64
    %after = arith.addi %before, %value : i64
    scf.yield %after : i64
  }}
  func.return %sum : i64
}}"""


@pytest.fixture
def retaining(tmp_path):
    (c := tmp_path / "retaining.c").write_text(RETAINING)
    return str(HOST.compile(tmp_path / "retaining.so", "-shared", "-fPIC", c))


@each_collector
def test_a_linked_library_may_retain(tmp_path, capfd, retaining, gc):
    (source := tmp_path / "in.mlir").write_text(LENDER)
    options = ["--gc", gc, "--link", retaining]
    assert HOST.execute(HOST.build(source, tmp_path / "program", *options)) == (0, "499500\n", "")
    assert main(["run", str(source), *options]) == 0
    assert capfd.readouterr().out == "499500\n"


@needs_boehm
def test_a_library_may_retain_for_a_collector_that_python_starts_later(retaining):
    printed = in_new_python(f"""
        from api.modules import jit
        for gc in ("none", "builtin", "boehm"):
            print(jit({LENDER!r}, gc=gc, libraries=[{retaining!r}])["main"]())
    """)
    assert printed.split() == ["499500"] * 3
