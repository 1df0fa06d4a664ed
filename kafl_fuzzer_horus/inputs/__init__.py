"""The formats that an input's payload can have."""
