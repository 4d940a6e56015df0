"""Seeded runs of the three programs under faults, started by `cargo xtask chaos`.

It is written in Python so that it shares no code with the product, not even a driver or a parser.
"""
