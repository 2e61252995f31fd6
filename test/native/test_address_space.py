"""A program runs in a process whose address space is limited."""

import resource
import subprocess

from building.machines import EXAMPLES, HOST

from native.programs import INPUTS, each_collector, needs_cc


def run_within(mebibytes, *command):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))

    ended = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    return ended.returncode, ended.stdout, ended.stderr


@needs_cc
@each_collector
def test_the_stack_shrinks_to_fit(tmp_path, gc):
    program = HOST.build(EXAMPLES / "point.mlir", tmp_path / "program", "--gc", gc)
    assert run_within(800, program, "4") == (0, "6\n", "")


@needs_cc
def test_a_program_allocates_far_more_than_it_may_map(tmp_path):
    program = HOST.build(INPUTS / "roots.mlir", tmp_path / "program", "-p", "")
    assert run_within(128, program, "30000000") == (0, "7777777", "")
