import pytest
from xdsl.parser import Parser

from xdsl_escape import interpreter
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import new_context


@pytest.fixture
def parse():
    def parse(text):
        module = Parser(new_context(), text).parse_module()
        verify(module)
        return module

    return parse


@pytest.fixture
def run(parse):
    return lambda text, *arguments: interpreter.run(parse(text), "main", arguments, capture=True)
