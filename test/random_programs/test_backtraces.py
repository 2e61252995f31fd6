"""No pass, and no engine, changes the chain of calls that an error shows."""

import re
from itertools import count
from random import Random

import pytest
from native.programs import parse

from random_programs.generator import generate
from xdsl_escape import interpreter, native
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.dialects.obj.failures import ASSUME_NO_ERRORS
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.source_frames import DebugOptions, mark_sources


def report(engine, module, argument):
    try:
        engine.run(module, "main", [argument], capture=True)
    except UserError as error:
        return [str(error), *error.backtrace]
    return None


def broken(text, random):
    """The text with one use of an object, or one call, made to fail if it is reached."""
    lines = text.split("\n")
    uses = r"(obj\.(load|load_element|length|lock|invoke \S+\() ?)(%\w+)"
    at = random.choice([i for i, line in enumerate(lines) if re.search(f"{uses}|func.call", line)])
    if "func.call" in lines[at]:
        lines[at] = f"%bad = obj.null\n%worse = obj.length %bad\n{lines[at]}"
    else:
        lines[at] = "%bad = obj.null\n" + re.sub(uses, r"\1%bad", lines[at])
    return "\n".join(lines)


def failing_in_a_callee(case):
    """The marked module and its report, or None if no attempt fails deep enough."""
    text, random = case.text.replace(ASSUME_NO_ERRORS, "may_fail"), Random(case.argument)
    for attempt in range(6):
        module = parse(broken(text, random) if attempt else text)
        mark_sources(module, DebugOptions(backtraces=True))
        # `@main` calls the generated body, which may call a helper.
        if len(lines := report(interpreter, module, case.argument) or ()) > 3:
            return module, lines
    return None


@pytest.mark.parametrize("start", range(0, 60, 10))
def test_a_random_program_keeps_its_chain(start):
    cases = map(generate, count(start))
    case, (module, expected) = next((c, found) for c in cases if (found := failing_in_a_callee(c)))
    for pipeline in (",".join(case.passes), "obj-optimize"):
        apply_passes(new_context(), optimised := module.clone(), parse_passes(pipeline))
        assert report(interpreter, optimised, case.argument) == expected
        assert report(native, optimised, case.argument) == expected
