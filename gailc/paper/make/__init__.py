"""What the Makefile needs around papermill: its inputs, its kernels, a gallery, and sweeps."""
