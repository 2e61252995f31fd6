"""Analyses find facts about the IR and never edit it. Only `escape` is public."""
