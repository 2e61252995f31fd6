"""Decides which loads, stores and copies of real objects are needless.

`cells` names what an access touches, and asks the escape analysis what else may touch it. `loads`
searches backwards from each load, and `stores` forwards from each store. `copies` finds originals
that die as they are copied. `callees` holds the two facts about calls that summaries leave out.
"""
