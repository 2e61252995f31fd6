"""From the `llvm` dialect to object code."""
