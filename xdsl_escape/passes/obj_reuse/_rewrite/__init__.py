"""Gives each reused allocation its spares."""
