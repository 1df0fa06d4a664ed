"""Flat bytes, which may hold TLV records."""
