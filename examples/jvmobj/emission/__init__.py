"""Turns linked code into `obj`, `func`, `cf` and `arith` ops."""
