"""Decodes a method's Code attribute (chapter 6 of the JVM specification) into a graph of steps."""

from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from .. import descriptors
from .. import instructions as ins
from ..instructions import Code, Instruction, InvokeKind, Label, Step, Test
from ..model import Number
from .pool import Pool, Reader

_TESTS: tuple[Test, ...] = ("eq", "ne", "lt", "ge", "gt", "le")
_INVOKES: tuple[InvokeKind, ...] = ("virtual", "special", "static", "interface")
_ELEMENTS = ("I", "J", "F", "D", descriptors.OBJECT, "B", "C", "S")
_GOTO, _WIDE_GOTO, _WIDE = 167, 200, 196

# The opcodes from 0 to 15, 26 to 53, 59 to 131 and 133 to 152 have no operands, as have a few more.
_PLAIN: dict[int, Instruction] = {
    **dict(
        enumerate(
            [
                ins.Nop(),
                ins.Push(None),
                *(ins.Push(Number("I", value)) for value in range(-1, 6)),
                *(ins.Push(Number("J", value)) for value in (0, 1)),
                *(ins.Push(Number("F", value)) for value in (0.0, 1.0, 2.0)),
                *(ins.Push(Number("D", value)) for value in (0.0, 1.0)),
            ]
        )
    ),
    **dict(enumerate((ins.Load(each % 4) for each in range(20)), 26)),
    **dict(enumerate(map(ins.LoadElement, _ELEMENTS), 46)),
    **dict(enumerate((ins.Store(each % 4) for each in range(20)), 59)),
    **dict(enumerate(map(ins.StoreElement, _ELEMENTS), 79)),
    87: ins.Shuffle("pop", 1),
    88: ins.Shuffle("pop", 2),
    **dict(enumerate((ins.Shuffle("dup", top, rest) for top in (1, 2) for rest in (0, 1, 2)), 89)),
    95: ins.Shuffle("swap", 1, 1),
    **dict(
        enumerate(
            [
                ins.Arithmetic(operator, kind)
                for operators, kinds in (
                    (("add", "sub", "mul", "div", "rem", "neg"), "IJFD"),
                    (("shl", "shr", "ushr", "and", "or", "xor"), "IJ"),
                )
                for operator in operators
                for kind in kinds
            ],
            96,
        )
    ),
    **dict(enumerate(map(ins.Convert, "JFDIFDIJDIJFBCS"), 133)),
    **dict(enumerate(map(ins.Compare, (0, -1, 1, -1, 1)), 148)),
    **dict.fromkeys(range(172, 178), ins.Return()),
    190: ins.Length(),
    191: ins.Throw(),
    194: ins.Monitor(enters=True),
    195: ins.Monitor(enters=False),
}


class _Handler(NamedTuple):
    start: int
    end: int
    target: Label
    catches: str | None


def decode(reader: Reader, pool: Pool) -> Code:
    """Returns the steps, labelled by their offsets. Raises ValueError if they are malformed."""

    def handler() -> _Handler:
        start, end, target, catches = reader.unpack("HHHH")
        return _Handler(start, end, target, pool.class_name(catches) if catches else None)

    reader.take(4)
    body = Reader(reader.take(reader.number("I")))
    handlers = reader.table(handler)
    table = pool.attributes(reader).get("LineNumberTable")
    lines = dict[int, int]({0: 1}) | dict(table.table(lambda: table.unpack("HH")) if table else [])
    starts = sorted(lines)
    code = Code()
    while (offset := body.position) < len(body.data):
        instruction, following = _instruction(body, pool)
        line = lines[starts[bisect_right(starts, offset) - 1]]
        code.steps[offset] = Step(instruction, following, None, line, offset)
    targets = [label for step in code.steps.values() for label in step.successors()]
    if not code.steps.keys() >= {0, *targets, *(each.target for each in handlers)}:
        raise ValueError("its code jumps to where no instruction starts")
    _add_landings(code, handlers)
    return code


def _instruction(body: Reader, pool: Pool) -> tuple[Instruction, Label]:
    """Reads one instruction, and returns it with the offset of the step after it."""
    offset, opcode = body.position, body.number("B")
    if opcode in (_GOTO, _WIDE_GOTO):
        return ins.Nop(), offset + body.number("h" if opcode == _GOTO else "i")
    if opcode in (170, 171):
        body.take(-body.position % 4)
        default = offset + body.number("i")
        if opcode == 170:
            low, high = body.unpack("ii")
            cases = [(key, body.number("i")) for key in range(low, high + 1)]
        else:
            cases = [body.unpack("ii") for _ in range(body.number("i"))]
        targets = {key: offset + jump for key, jump in cases if offset + jump != default}
        return ins.Switch(targets), default
    if opcode in _PLAIN:
        return _PLAIN[opcode], body.position
    if opcode == _WIDE:
        return _on_local(body.number("B"), body, "H"), body.position
    return _with_operands(opcode, offset, body, pool), body.position


def _on_local(opcode: int, body: Reader, layout: str) -> Instruction:
    if 21 <= opcode <= 25:
        return ins.Load(body.number(layout))
    if 54 <= opcode <= 58:
        return ins.Store(body.number(layout))
    if opcode == 132:
        return ins.Increment(*body.unpack(layout + layout.lower()))
    if opcode in (168, 169, 201):
        raise ValueError("it uses jsr or ret, which Java 7 abolished")
    raise ValueError(f"it has the unknown opcode {opcode}")


def _with_operands(opcode: int, offset: int, body: Reader, pool: Pool) -> Instruction:
    def named_type() -> str:
        descriptor = descriptors.of_class(pool.class_name(body.number()))
        descriptors.signature(f"(){descriptor}")
        return descriptor

    match opcode:
        case 16 | 17:
            return ins.Push(Number("I", body.number("b" if opcode == 16 else "h")))
        case 18 | 19 | 20:
            return ins.LoadConstant(pool.constant(body.number("B" if opcode == 18 else "H")))
        case _ if 153 <= opcode <= 166:
            operands = 1 if opcode < 159 else 2
            return ins.If(_TESTS[(opcode - 153) % 6], operands, offset + body.number("h"))
        case 198 | 199:
            return ins.If(_TESTS[opcode - 198], 1, offset + body.number("h"))
        case 178 | 179 | 180 | 181:
            return ins.AccessField(pool.member(body.number()), opcode < 180, opcode % 2 == 1)
        case 182 | 183 | 184 | 185:
            member = pool.member(body.number("Hxx" if opcode == 185 else "H"))
            descriptors.signature(member.descriptor)
            return ins.Invoke(_INVOKES[opcode - 182], member)
        case 186:
            return pool.call_site(body.number("Hxx"))
        case 187:
            return ins.NewNamed(pool.class_name(body.number()))
        case 188:
            if not 4 <= (element := body.number("B")) <= 11:
                raise ValueError(f"it has the unknown array type {element}")
            return ins.NewArray("[" + "ZCFDBSIJ"[element - 4])
        case 189:
            return ins.NewArray("[" + named_type())
        case 192:
            return ins.Cast(named_type())
        case 193:
            return ins.InstanceOf(named_type())
        case 197:
            return ins.NewArrays(named_type(), body.number("B"))
        case _:
            return _on_local(opcode, body, "B")


def _add_landings(code: Code, handlers: list[_Handler]) -> None:
    """Turns the exception table into code: a chain of class tests for each set of handlers."""
    landings: dict[tuple[tuple[Label, str | None], ...], Label] = {}
    originals = dict(code.steps)
    for offset, step in originals.items():
        covering = tuple((h.target, h.catches) for h in handlers if h.start <= offset < h.end)
        if not covering:
            continue
        if covering not in landings:
            like = originals[covering[0][0]]
            rest = code.add(like, [ins.Throw()], None)
            for target, catches in reversed(covering):
                if catches is None or catches == "java/lang/Throwable":
                    rest = target
                else:
                    test = [ins.Shuffle("dup"), ins.InstanceOf(descriptors.of_class(catches))]
                    rest = code.add(like, [*test, ins.If("ne", 1, target)], rest)
            visible = (c for target, c in covering if c or not _only_unlocks(originals, target))
            landing = ins.Landing(tuple(name or "java/lang/Throwable" for name in visible))
            landings[covering] = code.add(like, [landing], rest)
        code.steps[offset] = replace(step, on_throw=landings[covering])


def _only_unlocks(steps: dict[Label, Step], label: Label | None) -> bool:
    """Says whether a handler is the one that javac writes for a `synchronized` block."""
    found: list[Instruction] = []
    while label is not None and label in steps and len(found) < 5:
        found.append(steps[label].instruction)
        label = steps[label].next
    match found:
        case [ins.Store(saved), ins.Load(), ins.Monitor(False), ins.Load(thrown), ins.Throw()]:
            return saved == thrown
        case _:
            return False
