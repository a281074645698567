"""Figures and export tables that are specific to a clustering method, one module per method.

Every module is imported here, so that its overloads of the functions in `dispatch` are registered.
"""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
