"""Tabs of the Groups page that are specific to a clustering method, one module per method.

Every module is imported here, so that its overload of `dispatch.build_method_tabs` is registered.
"""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
