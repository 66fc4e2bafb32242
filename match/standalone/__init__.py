"""A frozen bot in plain Python, generated from the kernels' own source."""
