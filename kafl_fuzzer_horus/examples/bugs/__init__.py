"""Real, long-fixed kernel bugs that the large example kernel can re-open. See docs/bugs.md."""
