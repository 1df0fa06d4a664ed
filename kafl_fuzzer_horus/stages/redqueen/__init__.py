"""Redqueen, which gets inputs past comparisons."""
