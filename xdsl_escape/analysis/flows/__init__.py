"""The whole-module escape analysis, as the passes see it. `analysis.escape` is its public face.

`constraints` turns one function into the graph of `points_to`, in terms of the nodes of `nodes`.
`function` holds the solved graph, and `summaries` what a caller needs of it. `program` runs them
callee first. `timeline` adds the order of ops, and `chains` finds the reason for a verdict.
docs/escape-analysis.md explains the model.
"""
