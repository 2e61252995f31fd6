"""Runs a module as native code: lower it, optimise it with LLVM, link it and call it.

This package is private.
"""

from xdsl_escape.native.jit.run import Inspection, run

__all__ = ["Inspection", "run"]
