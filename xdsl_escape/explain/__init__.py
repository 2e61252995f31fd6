"""Reports what a pipeline made of each allocation and guard of a module.

`recorder` watches the passes, which say what they decide through `remarks`. `_provenance` ties the
ops that are left to those of the input. `_verdicts` reads the outcome off the IR, `_reasons` and
`_escape_paths` say why, and `report` is the result, as plain data that `formats` prints.
"""
