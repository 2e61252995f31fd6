"""Python's threads in one program."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from native.programs import each_collector, needs_boehm, parse, read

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


@needs_boehm
def test_the_thread_that_started_the_collector_may_end():
    printed = in_new_python("""
        from concurrent.futures import ThreadPoolExecutor
        from api.modules import BOXES, MANY, jit
        with ThreadPoolExecutor(1) as pool:
            program = pool.submit(jit, BOXES, gc="boehm").result()
            box = pool.submit(program["box"], 5).result()
        program["churn"](MANY)
        print(program["unbox"](box))
    """)
    assert printed == "5\n"


@each_collector
def test_a_program_starts_threads_of_its_own(gc):
    with jit(read("threads.mlir"), gc=gc) as program:
        assert program["main"](5000) == 20_000
