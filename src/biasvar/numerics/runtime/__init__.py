"""How kernels are compiled, and shared among threads."""
