"""Methods that turn arrays into vectors: one module each, with its kernels in a private file."""
