"""Small objects under libgc, whether our runtime started that or found it running."""

import subprocess
import sys

import pytest

from native.programs import INPUTS, each_level, needs_boehm, needs_cc, read, run
from xdsl_escape.cli import main

pytestmark = needs_boehm

CHAINS = read("chains.mlir")

each_starter = pytest.mark.parametrize("starter", [[], ["host"]], ids=["ours", "host's"])


def build(source, output, product):
    assert (
        main(
            ["build", str(source), "-p", "", "--emit", product, "-o", str(output), "--gc", "boehm"]
        )
        == 0
    )
    return output


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    library = build(INPUTS / "chains.mlir", folder / "chains.so", "shared")
    command = ["cc", "-pthread", "-o", folder / "host", INPUTS / "chains_host.c", library, "-lgc"]
    subprocess.run(command, check=True)
    return lambda *words: [*map(int, subprocess.check_output([folder / "host", *words]).split())]


@each_level
@pytest.mark.parametrize(("n", "period"), [(100_000, 0), (300, 5)])
def test_chains_survive(n, period, optimize):
    outcome = run(CHAINS, "chain", [n], gc="boehm", collect_every=period, optimize=optimize)
    assert outcome.results == (n * (n - 1),)


def test_chains_of_our_own_kinds_survive_forced_collections():
    """It needs a process in which no other test has started the collector."""
    script = """from native.programs import read, run
print(*run(read("chains.mlir"), "chain", [300], gc="boehm", collect_every=3).results)"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=INPUTS.parents[1])
    assert int(printed) == 300 * 299


@needs_cc
@each_starter
def test_threads_allocate_at_once(host, starter):
    wrong_sums, has_collected = host("threads", *starter)
    assert (wrong_sums, has_collected) == (0, 1)


@needs_cc
def test_only_arrays_are_padded(host):
    assert host("sizes") == [16, 48]


@needs_cc
def test_a_hosts_collector_pads_everything(host):
    assert host("sizes", "host") == [32, 48]


@needs_cc
@each_starter
def test_an_object_without_references_is_not_scanned(host, starter):
    assert host("numbers", *starter) == [0]


@needs_cc
def test_the_heap_grows_with_what_is_alive(host):
    _, idle_mebibytes = host("idle")
    collections, busy_mebibytes = host("busy")
    assert idle_mebibytes <= 8
    assert collections <= 8
    assert busy_mebibytes <= 64


@needs_cc
def test_a_heap_that_cannot_grow_is_collected(host, monkeypatch):
    monkeypatch.setenv("GC_MAXIMUM_HEAP_SIZE", "12M")
    assert host("busy")[1] <= 12
