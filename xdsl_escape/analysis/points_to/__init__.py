"""Finds what each reference of a function may point to, whatever the order of its ops.

    %p = obj.alloc @Box                   %p -> site
    obj.store %arg, %p[@Box::@v]          site.v -> argument 0
    %q = obj.load %p[@Box::@v]            %q -> argument 0

The invariant is that every object which a reference can hold at run time has a node in its set.
`constraints` feeds one function to `solver`, and `graph` answers questions about the solution.
`summaries` has what callers need of it, which `widening` keeps small, and `reasons` finds escape
paths. `analysis.escape` solves callees first, and adds the order of ops.
"""
