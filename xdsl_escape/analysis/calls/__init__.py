"""Finds the functions that a call may reach.

`targets` answers for an invoke, given the classes of its receiver, and `class_flow` finds those
classes. `graph` joins the answers into the call graph, and `dispatch` turns them into class tests.
"""
