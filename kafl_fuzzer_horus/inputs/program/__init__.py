"""Programs of the operations that a harness declares."""
