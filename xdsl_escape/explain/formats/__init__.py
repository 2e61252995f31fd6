"""The formats of a report: text, ranked or in full, JSON, a graph and a page."""
