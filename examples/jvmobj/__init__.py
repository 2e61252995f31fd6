"""A worked compiler: JVM class files to `obj` IR to native code. README.md is the guide."""

from .compiler import Compiled, compile_classes
from .errors import Rejected

__all__ = ["Compiled", "Rejected", "compile_classes"]
