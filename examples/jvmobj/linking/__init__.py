"""Resolves the names in code, and writes the classes and methods that a JVM would spin up."""
