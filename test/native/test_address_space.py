"""A program runs in a process whose address space is limited."""

import resource
import subprocess

from building.machines import EXAMPLES, HOST

from native.programs import needs_boehm, needs_cc


def run_within(mebibytes, *command):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))

    ended = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    return ended.returncode, ended.stdout, ended.stderr


@needs_cc
@needs_boehm
def test_the_stack_shrinks_to_fit(tmp_path):
    program = HOST.build(EXAMPLES / "point.mlir", tmp_path / "program", "--gc", "boehm")
    assert run_within(800, program, "4") == (0, "6\n", "")
