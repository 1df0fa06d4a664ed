"""Campaigns across machines, on Ray. A local campaign never imports this."""
