"""Horus: a Nyx/kAFL snapshot fuzzer for kernels."""
