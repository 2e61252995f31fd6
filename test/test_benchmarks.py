"""The harness of the kernel benchmark, at a tiny size. No time is judged."""

from types import SimpleNamespace

import generated_code
import pytest
from contenders import PIPELINES, contenders
from native.programs import needs_boehm, needs_cc

pytestmark = [needs_boehm, needs_cc]

KERNEL = "locked_buffer"


@pytest.fixture
def measure(tmp_path, monkeypatch):
    # No peer is found.
    monkeypatch.setattr("contenders.shutil", SimpleNamespace(which=lambda name: None))

    def measure(checksum_error):
        sizes = generated_code.SIZES[KERNEL]
        small = {"n": sizes["small_n"], "checksum": sizes["small_checksum"] + checksum_error}
        monkeypatch.setitem(generated_code.SIZES, KERNEL, small)
        return generated_code.measure(KERNEL, list(contenders(tmp_path)), rounds=1)

    return measure


def test_it_counts_each_of_our_columns(measure):
    row = measure(checksum_error=0)
    assert list(row) == list(PIPELINES)
    assert (row["no pass"].heap_bytes, row["no pass"].locks) == (104, 4)
    assert (row["obj-optimize"].heap_bytes, row["obj-optimize"].locks) == (0, 0)
    assert f"| `{KERNEL}` | 4.00 | 4.00 | 4.00 | 0.00 |" in generated_code.report({KERNEL: row})


def test_a_wrong_checksum_stops_it(measure):
    with pytest.raises(SystemExit, match=f"error: no pass gives .* for {KERNEL}"):
        measure(checksum_error=1)
