"""Methods that turn arrays into vectors: a module each, with its kernels in a private file."""
