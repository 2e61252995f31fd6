"""Tests that run native code."""
