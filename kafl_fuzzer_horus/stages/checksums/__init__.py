"""Checksums whose algorithms are common: finding them in an input, and repairing its mutants."""
