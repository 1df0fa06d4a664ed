"""The plug-in for the kAFL fuzzer, which is imported here, and only if the user has it."""
