"""String concatenation, as one allocation of the right size, in either form that javac writes.

Up to Java 8 that is a chain of calls on a `StringBuilder` that only the stack ever holds:

    new; dup; <init>; (operand; append)*; toString   becomes   (operand; valueOf)*; <join>
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from .. import descriptors
from .. import instructions as ins
from ..descriptors import OBJECT, STRING
from ..instructions import Code, Instruction, Label
from ..loading.classes import Classes
from ..model import Method, Number
from .assembler import Site, assemble, load_all, static

_BUILDER = "java/lang/StringBuilder"
_PIECES = "java/lang/Pieces"
_APPENDED = (STRING, OBJECT, "Z", "C", "I", "J", "F", "D")


class Concatenation:
    def __init__(self, classes: Classes):
        self._classes = classes
        self._joins: dict[int, Method] = {}

    def to_string(self, descriptor: str) -> list[Instruction]:
        """Returns what turns a value of the type into a piece, which is a string or null."""
        if descriptor == STRING:
            return []
        if descriptors.is_reference(descriptor):
            descriptor = OBJECT
        elif descriptor in ("B", "S"):
            descriptor = "I"
        string = self._classes["java/lang/String"]
        return [ins.Call(string.methods[f"valueOf({descriptor}){STRING}"])]

    def join(self, count: int) -> Instruction:
        """Returns a call that makes a new string of so many pieces."""
        if count not in self._joins:
            zero = ins.Push(Number("I", 0))
            body: list[Instruction] = [zero]
            for piece in range(count):
                body += [ins.Load(piece), static(_PIECES, "measure", f"(I{STRING})I")]
            body += [ins.NewArray("[C"), ins.Store(count), zero]
            for piece in range(count):
                body += [ins.Load(piece), ins.Load(count)]
                body.append(static(_PIECES, "copy", f"(I{STRING}[C)I"))
            body += [ins.Load(count), static(_PIECES, "wrap", f"([C){STRING}"), ins.Return()]
            site = Site(self._classes[_PIECES], "Pieces.java")
            self._joins[count] = assemble(
                site, f"<join{count}>", f"({STRING * count}){STRING}", body
            )
        return ins.Call(self._joins[count])

    def recipe(self, site: Site, call: ins.InvokeDynamic) -> Method:
        r"""Returns a method for a recipe, where \1 is an argument and \2 a constant."""
        types = descriptors.signature(call.descriptor).parameters
        recipe, *constants = call.arguments or ("\1" * len(types),)
        arguments = list(zip(load_all(types), types, strict=True))
        pieces: list[Sequence[Instruction]] = []
        text = ""
        for character in str(recipe):
            if character == "\1":
                load, descriptor = arguments.pop(0)
                pieces.extend([[ins.LoadConstant(text)]] if text else [])
                pieces.append([load, *self.to_string(descriptor)])
                text = ""
            elif character == "\2":
                if not isinstance(constant := constants.pop(0), str):
                    raise ValueError("a constant in a concatenation is no string")
                text += constant
            else:
                text += character
        pieces.extend([[ins.LoadConstant(text)]] if text else [])
        body = [*(each for piece in pieces for each in piece), self.join(len(pieces)), ins.Return()]
        return assemble(site, "<concat>", call.descriptor, body)

    def fuse_chains(self, code: Code) -> None:
        """Rewrites each chain of appends in linked code."""
        starts = [
            label
            for label, step in code.steps.items()
            if isinstance(step.instruction, ins.New) and step.instruction.type.name == _BUILDER
        ]
        predecessors = defaultdict[Label, set[Label]](set)
        for label, step in code.steps.items() if starts else ():
            for following in step.successors():
                predecessors[following].add(label)
        for start in starts:
            edits = self._plan(code, start, predecessors.__getitem__)
            for label, instruction in edits.items():
                code.rewrite(label, [instruction])

    def _plan(
        self, code: Code, start: Label, predecessors: Callable[[Label], set[Label]]
    ) -> dict[Label, Instruction]:
        """Returns the steps to replace, or none if anything else is done with the builder."""
        opening = [start]
        while len(opening) < 4 and (following := code.steps[opening[-1]].next) in code.steps:
            opening.append(following)
        match [code.steps[label].instruction for label in opening]:
            case [_, ins.Shuffle("dup", 1, 0), ins.Call(Method(key="<init>()V")), _]:
                edits: dict[Label, Instruction] = dict.fromkeys(opening[:3], ins.Nop())
            case _:
                return {}
        # For each step, the values above the builder and the pieces so far.
        seen: dict[Label, tuple[int, int]] = {}
        ends: set[Label] = set()
        pending = [(opening[3], 0, 0)]
        while pending:
            label, above, pieces = pending.pop()
            if label in seen:
                if seen[label] != (above, pieces):
                    return {}
                continue
            seen[label] = above, pieces
            step = code.steps[label]
            operands, results = _counts(step.instruction)
            if operands <= above:
                above += results - operands
            elif operands > above + 1 or (method := _builder_method(step.instruction)) is None:
                return {}
            elif method.key == f"toString(){STRING}":
                edits[label] = self.join(pieces)
                ends.add(label)
                continue
            elif method.name == "append" and above == 1 and method.parameters[1] in _APPENDED:
                (edits[label],) = self.to_string(method.parameters[1]) or [ins.Nop()]
                above, pieces = 0, pieces + 1
            else:
                return {}
            pending += ((each, above, pieces) for each in step.successors())
        within = {*opening, *seen} - ends
        is_closed = all(predecessors(label) <= within for label in (*opening[1:], *seen))
        return edits if is_closed else {}


def _builder_method(instruction: Instruction) -> Method | None:
    if isinstance(instruction, ins.Call | ins.Dispatch):
        return instruction.method if instruction.method.owner.name == _BUILDER else None
    return None


def _counts(instruction: Instruction) -> tuple[int, int]:
    """Returns how many values the instruction takes and gives, or too many if that is not plain."""
    match instruction:
        case ins.Load():
            return 0, 1
        case ins.Store() | ins.Shuffle("pop", 1):
            return 1, 0
        case ins.Shuffle("dup", 1, 0):
            return 1, 2
        case ins.Shuffle() | ins.Return():
            return 1 << 16, 0
        case _:
            operands, result = ins.stack_effect(instruction)
            return operands, int(result != "V")
