"""Puts objects in their slots, and moves them to the heap where they escape."""
