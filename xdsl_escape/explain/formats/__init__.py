"""The formats of a report: text, JSON and a graph."""
