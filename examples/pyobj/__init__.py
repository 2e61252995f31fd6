"""A worked compiler: typed Python to `obj` IR to native code. README.md is the guide."""

from .compiler import Compiled, compile_file
from .running import Executable, Handover
from .source import Rejected

__all__ = ["Compiled", "Executable", "Handover", "Rejected", "compile_file"]
