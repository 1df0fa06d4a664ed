"""Data structures that host and guest read in place. docs/stubs.md describes them."""
