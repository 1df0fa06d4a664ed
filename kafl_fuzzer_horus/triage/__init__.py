"""Making sense of findings."""
