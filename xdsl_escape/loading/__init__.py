"""A program that takes further modules while it runs. docs/internals/loading.md explains it.

The passes never see a closed world here. What they may assume is found on the source of the whole
program, written into the IR, and recorded, so that a load can tell which code it has made wrong.

This package is private.
"""
