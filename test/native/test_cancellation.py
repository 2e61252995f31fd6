"""A thread that is cancelled leaves nothing of the runtime's held."""

from building.machines import each_machine

from native.programs import INPUTS, each_collector, needs_cc, read, run

PTHREAD_CANCELED = -1


@each_collector
def test_a_lock_works_after_a_waiting_thread_is_cancelled(gc):
    assert run(read("cancelled.mlir"), gc=gc).results == (PTHREAD_CANCELED, 7)


@needs_cc
@each_machine
def test_so_it_does_in_an_executable(machine, tmp_path):
    program = machine.build(INPUTS / "cancelled.mlir", tmp_path / "program")
    assert machine.execute(program) == (0, f"{PTHREAD_CANCELED}\n7\n", "")
