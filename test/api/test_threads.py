"""Python's threads in one program."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from native.programs import each_collector, each_real_collector, needs_boehm, parse, read

from api.modules import BOXES, MANY, in_new_python, jit
from xdsl_escape import api

THREADS = 4
ROUNDS = 200_000


def wait_until(condition):
    """The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def is_asleep(thread):
    status = Path(f"/proc/self/task/{thread.native_id}/stat").read_text()
    return status.rpartition(")")[2].split()[0] == "S"


@each_collector
@pytest.mark.parametrize("pipeline", ["", "obj-optimize"])
def test_a_counter_that_escaped_while_locked_stays_exact(gc, pipeline):
    def locks():
        return program.counters()["lock_acquisitions"]

    def published():
        before = locks()
        for thread in threads:
            thread.start()
        # Each has reached the lock. One that spun there would never be seen asleep.
        wait_until(lambda: locks() >= before + THREADS)
        wait_until(lambda: all(map(is_asleep, threads)))
        assert locks() == before + THREADS

    module = parse(read("shared_counter.mlir"))
    api.optimize(module, pipeline)
    with api.jit(module, externals={"published": published}, gc=gc, count=True) as program:
        program["create"](False, 0)
        assert (locks(), program.counters()["heap_allocations"]) == ((0, 0) if pipeline else (2, 3))

        threads = [threading.Thread(target=program["add"], args=[ROUNDS]) for _ in range(THREADS)]
        program["create"](True, 1000)
        for thread in threads:
            thread.join()
        assert program["total"]() == 1000 + THREADS * ROUNDS


@each_collector
def test_threads_allocate_and_fail_apart(gc):
    def work(number):
        boxes = [program["box"](number) for _ in range(100)]
        program["churn"](MANY // 8)
        with pytest.raises(api.Error, match="null"):
            program["unbox"](None)
        return {program["unbox"](box) for box in boxes}

    with jit(BOXES, gc=gc) as program:
        for _wave in range(3):
            with ThreadPoolExecutor(THREADS) as pool:
                assert list(pool.map(work, range(8))) == [{number} for number in range(8)]


@each_real_collector
def test_the_thread_that_started_the_collector_may_end(gc):
    printed = in_new_python(f"""
        from concurrent.futures import ThreadPoolExecutor
        from api.modules import BOXES, MANY, jit
        with ThreadPoolExecutor(1) as pool:
            program = pool.submit(jit, BOXES, gc={gc!r}).result()
            box = pool.submit(program["box"], 5).result()
        program["churn"](MANY)
        print(program["unbox"](box))
    """)
    assert printed == "5\n"


@each_collector
def test_a_program_starts_threads_of_its_own(gc):
    with jit(read("threads.mlir"), gc=gc) as program:
        assert program["main"](5000) == 20_000


HOLDING = f"""{BOXES}
func.func private @wait()
func.func @hold(%value: i64) -> i64 {{
  %box = func.call @fresh(%value) : (i64) -> !obj.ref
  func.call @wait() : () -> ()
  %kept = func.call @unbox(%box) : (!obj.ref) -> i64
  func.return %kept : i64
}}
func.func private @fresh(%value: i64) -> !obj.ref attributes {{no_inline}} {{
  %box = func.call @box(%value) : (i64) -> !obj.ref
  func.call @drop(%box) : (!obj.ref) -> ()
  func.return %box : !obj.ref
}}"""


@each_real_collector
def test_a_thread_that_is_blocked_in_python_keeps_its_objects(gc):
    arrived, churned = threading.Barrier(THREADS + 1), threading.Event()

    def wait():
        arrived.wait()
        churned.wait()

    with jit(HOLDING, gc=gc, externals={"wait": wait}) as program:
        with ThreadPoolExecutor(THREADS) as pool:
            held = pool.map(program["hold"], range(THREADS))
            arrived.wait()
            program["churn"](3 * MANY)
            churned.set()
        assert list(held) == list(range(THREADS))


@pytest.mark.parametrize("other_gc", ["builtin", pytest.param("boehm", marks=needs_boehm)])
def test_two_collectors_stop_the_same_threads(other_gc):
    """Each thread is inside both programs, the one nested in the other."""

    def work(number):
        outer, inner = programs[:: 1 if number % 2 else -1]
        nested.churn = inner["churn"]
        return [outer["hold"](number) for _ in range(4)]

    nested = threading.local()
    externals = {"wait": lambda: nested.churn(MANY)}
    programs = [jit(HOLDING, gc=gc, externals=externals) for gc in ("builtin", other_gc)]
    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(work, range(THREADS))) == [[n] * 4 for n in range(THREADS)]


def test_a_forked_child_collects_without_the_threads_of_its_parent():
    printed = in_new_python("""
        import os, threading
        from api.modules import MANY, jit
        from api.test_threads import HOLDING
        arrived, done = threading.Event(), threading.Event()
        program = jit(HOLDING, externals={"wait": lambda: arrived.set() or done.wait()})
        (thread := threading.Thread(target=program["hold"], args=[1])).start()
        arrived.wait()
        if (child := os.fork()) == 0:
            box = program["box"](9)
            program["churn"](MANY)
            os._exit(program["unbox"](box))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done.set()
    """)
    assert printed == "9\n"
