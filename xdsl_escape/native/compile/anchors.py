# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Keeps an array's own address where a conservative collector can see it, while it is in use.

LLVM may turn a loop over `a[i - k]` into one that holds only the address of `a[-k]`, which keeps
nothing alive. So every address at a run-time offset depends on an *anchor*, a call that copies the
array's address into a word of the frame:

    %zero = call i64 @xdsl_escape_anchor(ptr %array)
    %base = getelementptr i64, ptr %array, i64 %zero
    %cell = getelementptr i64, ptr %base, i64 %index

The optimiser sees only a pure function. It can merge the anchors of one array, lift them out of a
loop and vectorise that, but no access can get ahead of the anchor whose result it needs. The body
is inlined afterwards, which leaves one store. The word then holds the array until that anchor runs
again or the function returns, so it may keep a dead array for as long.
"""

from typing import Any

from llvmlite import ir

from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX

ANCHOR_FUNCTION = RUNTIME_PREFIX + "anchor"

ANCHOR_DEFINITION = f"""
define i64 @{ANCHOR_FUNCTION}(ptr %array) alwaysinline {{
  call void asm sideeffect "", "m"(ptr %array) nounwind
  ret i64 0
}}"""
"""Each `m` operand gets a word of its own. An `alloca` would be free for reuse once inlined."""

_WORD, _POINTER = ir.IntType(64), ir.PointerType()


def anchored(b: ir.IRBuilder, array: Any) -> Any:
    """Returns the same address, as one that depends on an anchor."""
    anchor = b.module.globals.get(ANCHOR_FUNCTION) or _declare_anchor(b.module)
    return b.gep(array, [b.call(anchor, [array])], inbounds=True, source_etype=_WORD)


def _declare_anchor(module: ir.Module) -> ir.Function:
    anchor = ir.Function(module, ir.FunctionType(_WORD, [_POINTER]), ANCHOR_FUNCTION)
    anchor.attributes.update(["memory(none)", "speculatable", "willreturn"])
    anchor.attributes.update(["nocallback", "nofree", "nosync", "nounwind"])
    # The inliner would otherwise weigh it as a real call.
    anchor.attributes.update(['"call-inline-cost"="0"'])
    anchor.args[0].attributes.update(["captures(none)"])
    # The range tells LLVM that no element overlaps the array's header.
    anchor.return_value.attributes.update(["noundef", "range(i64 0, 256)"])
    return anchor
