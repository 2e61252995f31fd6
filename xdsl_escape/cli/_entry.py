"""The function that a command calls, and its arguments."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, ModuleOp, SymbolRefAttr
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.support.errors import UserError


def attach_argument_values(argv: Sequence[str]) -> list[str]:
    """Rewrites `--arg -1e5` as `--arg=-1e5`, which argparse doesn't take for two options."""
    words: list[str] = []
    for word in argv:
        if words[-1:] == ["--arg"] and not word.startswith("--"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def find_function(module: ModuleOp, name: str) -> func.FuncOp | None:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp))
    return next((function for function in functions if function.sym_name.data == name), None)


def find_entry(module: ModuleOp, name: str) -> func.FuncOp:
    """Returns the function of that name, which must have a body and only numbers in its type."""
    symbol = SymbolRefAttr(name)
    entry = find_function(module, name)
    if entry is None:
        raise UserError(f"there is no func.func {symbol}; name the function to run with --entry")
    if entry.is_declaration:
        raise UserError(f"the entry {symbol} has no body", entry)
    for type in (*entry.function_type.inputs, *entry.function_type.outputs):
        if not isinstance(type, IntegerType | IndexType | AnyFloat):
            raise UserError(
                f"the entry {symbol} may take and give only integers, index and floats, not {type}",
                entry,
            )
    return entry


def parse_arguments(entry: func.FuncOp, texts: Sequence[str]) -> list[int | float]:
    types = entry.function_type.inputs.data
    if len(texts) != len(types):
        raise UserError(
            f"{SymbolRefAttr(entry.sym_name)} takes ({', '.join(map(str, types))}), "
            f"so it needs {len(types)} --arg, not {len(texts)}",
            entry,
        )
    return [_parse_argument(text, type) for text, type in zip(texts, types, strict=True)]


def _parse_argument(text: str, type: Attribute) -> int | float:
    width = type.bitwidth if isa(type, IntegerType) else 64
    if width == 1 and text in ("false", "true"):
        return int(text == "true")
    try:
        if isinstance(type, AnyFloat):
            return float(text)
        value = int(text)
    except ValueError:
        kind = "number" if isinstance(type, AnyFloat) else "decimal integer"
        raise UserError(f"--arg {text!r} is not a {kind}, which {type} needs") from None
    # A signless integer may be written signed or unsigned.
    half = (1 << width) >> 1
    if not -half <= value < 1 << width:
        raise UserError(f"--arg {text!r} does not fit in {type}")
    return value & 1 if width == 1 else (value + half) % (1 << width) - half
