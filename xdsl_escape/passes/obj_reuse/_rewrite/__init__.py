"""Gives each reused allocation its spares."""

from collections.abc import Sequence

from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite._buffers import reuse_freed
from xdsl_escape.passes.obj_reuse._rewrite._objects import reuse_object
from xdsl_escape.passes.obj_reuse._rewrite._unfreed import reuse_unfreed
from xdsl_escape.rewrite.editor import FunctionEditor


def reuse_sites(graph: FlowGraph, reuses: Sequence[Reuse]) -> None:
    editor = FunctionEditor(graph.root)

    def rewrite(reuse: Reuse) -> SSAValue:
        if reuse.site.is_collected:
            return reuse_object(editor, reuse)
        return reuse_freed(editor, graph, reuse) if reuse.frees else reuse_unfreed(editor, reuse)

    results = [rewrite(reuse) for reuse in reuses]
    # These go last, because one site may hold an earlier instance of another, or let it escape.
    for reuse, result in zip(reuses, results, strict=True):
        result.name_hint = reuse.site.result.name_hint
        Rewriter.replace_op(reuse.site.op, [], [result])
    editor.finish()
