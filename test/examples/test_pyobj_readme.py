"""The worked compiler's README is true."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "examples" / "pyobj"
README = (FOLDER / "README.md").read_text(encoding="utf-8")
EXCHANGES = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", README, re.M)


@pytest.mark.parametrize(("command", "expected"), EXCHANGES, ids=[c for c, _ in EXCHANGES])
def test_a_command_prints_what_it_says(command, expected):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command,
        shell=True,
        cwd=ROOT,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.stdout == expected


def test_links_lead_somewhere_and_to_every_file():
    linked = {FOLDER / target for target in re.findall(r"\]\((.*?)\)", README)}
    assert [path for path in linked if not path.exists()] == []
    assert set(FOLDER.glob("*.py")) - linked == {FOLDER / "__init__.py"}


def test_it_imports_only_the_public_api():
    imported = set()
    for path in FOLDER.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    ours = {name for name in imported if name.startswith("xdsl_escape")}
    assert ours == {"xdsl_escape.api", "xdsl_escape.dialects.obj"}
