"""The guest that a campaign fuzzes."""
