"""Users' plugins: loading and compiling them, and calling them from kernels. `tankppo.plugin` is the public face."""
