"""The stages that an input goes through."""
