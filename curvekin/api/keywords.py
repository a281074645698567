"""Derives each analysis's keywords from the setting declarations, and converts Python values.

The command line derives its flags from the same maps, so nothing numerical may be imported.
"""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from functools import wraps
from typing import Any

from curvekin.analyses.settings.fields import NameListDomain, Stage
from curvekin.analyses.settings.schema import (
    SETTING_DECLARATIONS,
    SQUAD_SETTINGS,
    TABLE_SETTINGS,
    get_setting_names,
)


def _map_keywords(*setting_names: str, **renamed_settings: str) -> dict[str, str]:
    """Return setting names by keyword. Every analysis takes the export settings."""
    export_names = get_setting_names(Stage.EXPORT)
    return (
        {name: name for name in export_names}
        | renamed_settings
        | {name: name for name in setting_names}
    )


_LOADING_SETTINGS = get_setting_names(Stage.LOADING)

LOADING_KEYWORDS = _map_keywords(*_LOADING_SETTINGS)
CLUSTERING_KEYWORDS = _map_keywords(
    *(
        name
        for stage in reversed(Stage)
        for name in get_setting_names(stage)
        if name not in TABLE_SETTINGS + SQUAD_SETTINGS
    )
)
IMPUTATION_KEYWORDS = _map_keywords(
    "draws", "step", "seed", "align", *_LOADING_SETTINGS, method="filler"
)
SCREENING_KEYWORDS = _map_keywords(*SQUAD_SETTINGS, "k", *_LOADING_SETTINGS)


def accept_settings[**Parameters, Result](
    setting_by_keyword: Mapping[str, str],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Expand a function's `**settings` into the keywords of `setting_by_keyword`.

    The keywords are added to the signature and the docstring, and any other raises `TypeError`.
    The function receives converted values under their setting names.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(function)
        *parameters, _variadic = signature.parameters.values()
        descriptions = [inspect.getdoc(function) or "", "", "Settings (None is automatic):"]
        for keyword, name in setting_by_keyword.items():
            setting = SETTING_DECLARATIONS[name]
            parameters.append(
                inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
            )
            descriptions.append(f"    {keyword}: {setting.help}")

        valid_keywords = [parameter.name for parameter in parameters]

        @wraps(function)
        def call_with_settings(*args: Any, **kwargs: Any) -> Result:
            check_keywords(f"{function.__name__}()", kwargs, valid_keywords)
            for keyword, name in setting_by_keyword.items():
                if keyword in kwargs:
                    kwargs[name] = convert_setting_value(name, kwargs.pop(keyword))
            return function(*args, **kwargs)

        vars(call_with_settings)["__signature__"] = signature.replace(parameters=parameters)
        call_with_settings.__doc__ = "\n".join(descriptions)
        return call_with_settings

    return decorate


def check_keywords(receiver: str, keywords: Iterable[str], valid_keywords: list[str]) -> None:
    """Raise `TypeError` for the first unknown keyword, with the closest valid one."""
    for keyword in keywords:
        if keyword not in valid_keywords:
            matches = difflib.get_close_matches(keyword, valid_keywords, n=1)
            suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
            raise TypeError(
                f"{receiver} got an unexpected keyword argument {keyword!r}.{suggestion} "
                f"Valid keywords: {', '.join(valid_keywords)}."
            )


def convert_setting_value(name: str, value: Any) -> object:
    """Convert a Python value to the form that `Settings.parse` takes.

    >>> convert_setting_value("only", {"sex": "female"})
    ['sex=female']
    >>> convert_setting_value("within", {"sex": "female"})
    'sex=female'
    >>> convert_setting_value("step", timedelta(minutes=5))
    '300.0s'
    """
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, Iterable) and not isinstance(value, str):
        entries = convert_to_strings(value)
        if isinstance(SETTING_DECLARATIONS[name].domain, NameListDomain):
            return entries or None
        return ",".join(entries) or None
    is_numpy_boolean = getattr(value, "dtype", None) == "bool"
    return bool(value) if is_numpy_boolean else value


def convert_to_strings(value: object) -> list[str]:
    """Convert None, a scalar, an iterable or a mapping to strings. Items become `KEY=VALUE`.

    >>> convert_to_strings(7), convert_to_strings({1: "Elite"})
    (['7'], ['1=Elite'])
    """
    if isinstance(value, Mapping):
        return [f"{key}={entry}" for key, entry in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(str, value))
    return [] if value is None else [str(value)]
