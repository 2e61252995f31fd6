"""The whole-module escape analysis, as the passes see it. `analysis.escape` is its public face.

`constraints` turns one function into the graph of `solver`, in terms of the names of `nodes`.
`function` answers questions about the solved graph, and `summaries` has what a caller needs of it,
which `widening` keeps small. `program` runs them callee first, and again after edits. `escapes`
adds the order of ops, and `reasons` finds the reason for a verdict. Nothing outside this package
sees the solver. docs/escape-analysis.md explains the model.
"""
