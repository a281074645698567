"""The parsed request of a browser tab: analysis spec, page and view options."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from curvekin.analyses.spec import AnalysisSpec

_MAX_CHART_COLUMNS = 4


@dataclass(frozen=True)
class ViewRequest:
    """A request for one page. `view_state` holds options that affect only the display.

    `chart_columns` is the number of subplots that fit side by side. With `skip_validation`, the
    page omits validation results that are not cached, and the tab requests them next.
    """

    spec: AnalysisSpec
    page: str
    view_state: dict[str, Any]
    chart_columns: int
    skip_validation: bool = False

    @classmethod
    def parse(cls, request: dict[str, Any]) -> ViewRequest:
        """Parse the request that `assets/state.js` sends."""
        columns = min(max(int(request["columns"]), 1), _MAX_CHART_COLUMNS)
        spec = AnalysisSpec.parse(request["analysis"])
        return cls(
            spec,
            str(request["page"]),
            dict(request["looks"]),
            columns,
            bool(request.get("skip_validation")),
        )

    def get_option(self, name: str, choices: Any, default: Any = None) -> Any:
        """Return the view option `name`, or `default` if it is not among the current `choices`."""
        value = self.view_state.get(name)
        return value if isinstance(value, str | int) and value in choices else default

    def get_tab(self, choices: Container[str], default: str) -> str:
        """Return the active tab's name, or `default` if it is not in `choices`."""
        name = str(self.view_state.get("tab")).partition(" ")[0]
        return name if name in choices else default

    def get_repeat_count(self, choices: tuple[int, ...]) -> int | None:
        """Return the repeat count of the study tab, or None if none of `choices` is selected."""
        return next(
            (count for count in choices if self.view_state.get("tab") == f"study {count}"), None
        )
