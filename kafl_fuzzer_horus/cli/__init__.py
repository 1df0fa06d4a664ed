"""The `kafl` command: arguments and printing only."""
