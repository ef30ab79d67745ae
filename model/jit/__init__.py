"""What compiled kernels are built from. Nothing here knows of graphs."""
