"""Where the objects that must exist could live: a frame, a reused object, or a zone.

Each module plans for one function from its flows and timeline. docs/homes.md explains the rules.
"""
