"""A campaign: one manager, which alone writes results, and its workers."""
