import json
import shutil
from pathlib import Path

import pytest

from xdsl_escape.cli import main

PRELUDE = """obj.class @Box { obj.field @v : !obj.ref }
obj.global @last : !obj.ref
func.func private @keep(!obj.ref)
"""


class Commands:
    """Runs commands on `shop.mlir` in a folder of the test's own."""

    def __init__(self, capfd):
        self._capfd = capfd
        self.pipeline = "obj-partial-sroa"

    def write(self, functions):
        Path("shop.mlir").write_text(PRELUDE + functions, encoding="utf-8")

    def profile(self, path, pipeline=None, argument=100):
        passes = self.pipeline if pipeline is None else pipeline
        words = ["-p", passes, "--engine", "interp", "--arg", str(argument), "--profile", path]
        assert main(["run", "shop.mlir", *words]) == 0
        self._capfd.readouterr()
        return f"--profile={path}"

    def text(self, *words):
        status = main(["explain", "shop.mlir", "-p", self.pipeline, *words])
        printed, error = self._capfd.readouterr()
        assert (status, error) == (0, "")
        return printed

    def json(self, *words):
        return json.loads(self.text("--format=json", *words))

    def sites(self, *words):
        """The allocations by the names of their results, in the order of their ranks."""
        ranked = sorted(self.json(*words)["allocations"], key=lambda site: site["rank"])
        return {site["op"].split()[0][1:]: site for site in ranked}

    def error(self, *words):
        status = main(["explain", "shop.mlir", "-p", self.pipeline, *words])
        printed, error = self._capfd.readouterr()
        assert (status, printed, error.count("\n")) == (1, "", 1)
        return error.removeprefix("error: ").rstrip()


@pytest.fixture
def shop(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("Inputs"), tmp_path / "shop"))
    return Commands(capfd)
