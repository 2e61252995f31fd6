"""The passes print the same text however Python orders its sets."""

import os
import subprocess
import sys

from random_programs.generator import generate

PIPELINE = "obj-partial-sroa,obj-simplify,obj-verify"


def test_output_does_not_depend_on_the_hash_seed():
    programs = "\n// -----\n".join(generate(seed).text for seed in range(5))

    def optimize(hash_seed):
        return subprocess.run(
            [sys.executable, "-m", "xdsl.tools.xdsl_opt", "--split-input-file", "-p", PIPELINE],
            input=programs,
            env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    first = optimize(1)
    assert "_virtual" in first, "these programs no longer make a tag"
    assert optimize(2) == first
    assert optimize(3) == first
