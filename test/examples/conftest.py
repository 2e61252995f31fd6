import runpy
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"


@pytest.fixture
def in_cpython(monkeypatch):
    """Gives the globals of a Python file, which may import `support`."""
    monkeypatch.syspath_prepend(KERNELS)
    return lambda path: runpy.run_path(str(path))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Saves source text, and gives the file's name."""
    monkeypatch.chdir(tmp_path)

    def save(text):
        Path("program.py").write_text(text, encoding="utf-8")
        return "program.py"

    return save
