"""The bundled examples: their harnesses, their kernel and their seeds."""
