"""The models of ops. Analyses ask `describe` for an op's meaning, and so need name no dialect."""

from importlib import import_module

from xdsl_escape.semantics.registry import describe, is_reference, known_integer

__all__ = ["describe", "is_reference", "known_integer"]

# Importing a module registers its models.
for _dialect in (
    "_addresses",
    "_affine",
    "_byte_views",
    "_cf",
    "_exceptions",
    "_func",
    "_kernels",
    "_printf",
    "_scf",
    "_traits",
    "_vector",
    "arith",
    "memref",
    "obj",
):
    import_module(f"{__name__}.{_dialect}")
