"""The VMs that can run a guest."""
