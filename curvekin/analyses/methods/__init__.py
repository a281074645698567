"""The clustering methods, one module or sub-package each. `registry` lists them."""
