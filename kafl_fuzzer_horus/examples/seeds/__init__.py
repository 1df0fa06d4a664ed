"""One small, valid input for each bundled example, generated the same way every time."""
