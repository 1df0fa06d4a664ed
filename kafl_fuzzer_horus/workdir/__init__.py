"""The work directory: what a campaign stores, and how it is read back."""
