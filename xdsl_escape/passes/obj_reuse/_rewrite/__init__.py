"""Gives each reused allocation its spares."""

from collections.abc import Sequence

from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite._buffers import reuse_buffer
from xdsl_escape.passes.obj_reuse._rewrite._objects import reuse_object
from xdsl_escape.rewrite.editor import FunctionEditor


def reuse_sites(graph: FlowGraph, reuses: Sequence[Reuse]) -> None:
    editor = FunctionEditor(graph.root)
    results = [
        reuse_object(editor, reuse)
        if reuse.site.is_collected
        else reuse_buffer(editor, graph, reuse)
        for reuse in reuses
    ]
    # These go last, because one site may hold an earlier instance of another, or let it escape.
    for reuse, result in zip(reuses, results, strict=True):
        result.name_hint = reuse.site.result.name_hint
        Rewriter.replace_op(reuse.site.op, [], [result])
    editor.finish()
