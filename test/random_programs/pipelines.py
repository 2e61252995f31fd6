"""Random pipelines, drawn from one table of passes and their options."""

# Each pass has a weight, and for each option the values to try besides its default.
PASSES = {
    "obj-partial-sroa": (
        4,
        {
            "materialize": ["anywhere", "exits", "never"],
            "maybe-virtual": ["true", "false"],
            "max-cells": [0, 2, 3, 100],
            "max-growth": [0, 50, 5000],
            "audit": ["true", "false"],
        },
    ),
    "obj-optimize": (3, {"max-rounds": [1, 2]}),
    "obj-simplify": (1, {}),
    "obj-lower-control": (1, {}),
    "obj-inline": (
        2,
        {
            "max-size": [0, 8, 1000],
            "max-freeing-size": [0, 30, 1000],
            "max-growth": [0, 50, 1000],
            "max-recursion": [0, 1, 3],
            "max-targets": [0, 1, 8],
        },
    ),
    "obj-flatten-calls": (2, {"max-cells": [0, 2, 3, 100], "max-growth": [0, 20, 1000]}),
    "obj-elide-locks": (2, {"max-growth": [0, 20, 1000]}),
    "obj-forward": (2, {}),
    "obj-stack-promote": (
        2,
        {
            "max-object-bytes": [0, 40, 100000],
            "bounded-bytes": [0, 40, 128],
            "max-frame-bytes": [0, 100, 100000],
            "max-recursive-frame-bytes": [0, 4096],
            "max-growth": [0, 20, 1000],
        },
    ),
    "obj-reuse": (2, {"max-generations": [1, 2, 8], "max-pool-size": [0, 1, 2]}),
    "obj-zone-promote": (2, {"max-growth": [0, 20, 1000]}),
}
_PLACEMENTS = ("obj-stack-promote", "obj-reuse", "obj-zone-promote")


def pipeline(random, *, after_placement, throws):
    """After placement, the passes meet ops that no front end writes, such as a zone's release."""
    names = list(PASSES)
    weights = [PASSES[name][0] for name in names]
    chosen = random.choices(names, weights, k=random.choice([1, 2, 2, 3, 4]))
    if after_placement:
        chosen = random.sample(_PLACEMENTS, random.choice([1, 2])) + chosen[:2]
    passes = tuple(_with_options(random, name) for name in chosen)
    # Every pass does this first, so on its own it serves to tell whose fault a failure is.
    return ("obj-lower-exceptions", *passes) if throws and random.random() < 0.3 else passes


def pipeline_for_buffers(random):
    first = ["obj-forward", "obj-inline", "obj-lower-control", "obj-partial-sroa", "obj-simplify"]
    placing = [["obj-optimize"], ["obj-reuse"], ["obj-stack-promote", "obj-reuse"]]
    chosen = random.sample(first, random.choice([0, 0, 1])) + random.choice(placing)
    chosen += random.sample(["obj-optimize"], random.choice([0, 0, 1]))
    return tuple(_with_options(random, name) for name in chosen)


def _with_options(random, name):
    options = [
        f"{option}={random.choice(values)}"
        for option, values in PASSES[name][1].items()
        if random.random() < 0.25
    ]
    return name + (f"{{{' '.join(options)}}}" if options else "")
