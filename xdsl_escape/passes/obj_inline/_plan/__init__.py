"""Decides which calls are inlined, and in which order.

`gains` guesses what a call would free, `ranking` orders the calls, and `policy` accepts or refuses
each, given its callee's body (`bodies`), any recursion (`cycles`) and the budget (`ledger`).
"""
