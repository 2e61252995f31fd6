"""The threads of a C host in a built library. Python's are in test/api."""

import subprocess

from native.programs import INPUTS, each_collector, needs_cc
from xdsl_escape.cli import main


@needs_cc
@each_collector
def test_a_counter_that_escaped_while_locked_stays_exact(gc, tmp_path):
    library, host = tmp_path / "counter.so", tmp_path / "host"
    source = str(INPUTS / "shared_counter.mlir")
    assert main(["build", source, "--emit", "shared", "--gc", gc, "-o", str(library)]) == 0
    subprocess.run(["cc", "-pthread", "-o", host, INPUTS / "counter_host.c", library], check=True)
    assert int(subprocess.check_output([host])) == 1000 + 2 * 4 * 200_000
