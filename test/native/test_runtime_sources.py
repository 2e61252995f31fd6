"""The runtime's C is clean under the sanitizers, and what the package ships was made from it."""

import os
import shutil
import subprocess
from functools import cache

import pytest
from generate_runtime import C_FLAGS, CLANG, DIGEST, RUNTIME, sources_digest

from native.programs import INPUTS


@cache
def has_sanitizers():
    if not shutil.which(CLANG):
        return False
    command = [CLANG, "-fsanitize=thread", "-xc", "-", "-o", os.devnull]
    return subprocess.run(command, input=b"int main() {}", capture_output=True).returncode == 0


def test_the_generated_files_are_as_new_as_their_sources():
    assert DIGEST.read_text() == sources_digest(), "run scripts/generate_runtime.py"


@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_the_collector_is_clean(tmp_path, sanitizers):
    if not has_sanitizers():
        pytest.skip(f"needs {CLANG} and its sanitizers")
    sources = [INPUTS / "collector_host.c", *RUNTIME.glob("*.c"), *RUNTIME.glob("builtin/*.c")]
    options = ["-O1", "-g", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    host = tmp_path / "host"
    subprocess.run([CLANG, *C_FLAGS, *options, "-I", RUNTIME, *sources, "-o", host], check=True)
    for period, least_collections in (("", 3), ("2999", 20)):
        # A conservative scan cannot see the frames that ASan would move off the stack.
        environment = {
            "ASAN_OPTIONS": "detect_stack_use_after_return=0",
            "XDSL_ESCAPE_COLLECT_EVERY": period,
            "XDSL_ESCAPE_HEAP_LIMIT": "6M",
        }
        ended = subprocess.run([host], env=environment, capture_output=True, text=True)
        assert (ended.returncode, ended.stderr) == (0, "")
        assert int(ended.stdout) >= least_collections
