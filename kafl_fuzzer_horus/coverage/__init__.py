"""Which code a campaign has reached, and where it is stuck."""
