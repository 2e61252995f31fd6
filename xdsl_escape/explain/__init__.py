"""What a pipeline made of each allocation and guard of a module, as plain data.

`recorder` watches the passes. `lineage` ties the ops that they leave to those of the input, and
to the remarks made on the way. `fates` reads the verdicts off the IR, and `model` is the result.
"""
