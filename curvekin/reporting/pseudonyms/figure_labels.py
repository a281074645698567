"""Pseudonymized replacements for a figure's labels, applied when it is saved as an image."""

import html
import re
from typing import Any

from curvekin.reporting.figures.style import Figure, escape_text
from curvekin.reporting.pseudonyms.column_policy import ColumnTreatment
from curvekin.reporting.pseudonyms.mapping import PseudonymMap


def pseudonymize_figure_labels(figure: Figure, pseudonyms: PseudonymMap) -> dict[str, Any]:
    """Return layout updates (`axes`), legend `names` and the `texts` of text traces.

    A figure declares subject labels in `layout.meta`: `tickSubjects` on the x axis, or
    `rowsAreSubjects`. Such rows are in name order, so their labels are hidden.
    """

    aliases = {
        escape_text(decision.name): decision.exported_name
        for decision in pseudonyms.policy.select_decisions(ColumnTreatment.RENAMED)
    }

    def replace_headings(label: str) -> str:
        for heading in sorted(aliases, key=len, reverse=True):
            label = label.replace(heading, aliases[heading])
        return label

    def redact_label(label: str) -> str:
        """Redact `label`, which may be a custom cluster name that contains a member's name."""
        text = html.unescape(replace_headings(label))
        if match := re.fullmatch(r"(\d+\. )(.*)", text):
            return escape_text(match[1] + pseudonyms.policy.redactor.redact_cluster_name(match[2]))
        return escape_text(pseudonyms.redact_text(text))

    layout, axes = figure["layout"], dict[str, Any]()
    if row_labels := layout.get("yaxis", {}).get("ticktext"):
        axes["yaxis"] = {"ticktext": list(map(redact_label, row_labels))}
    if aliases and (title := layout.get("yaxis", {}).get("title")):
        axes.setdefault("yaxis", {})["title"] = title | {"text": replace_headings(title["text"])}
    if layout["meta"].get("rowsAreSubjects"):
        axes["yaxis"] = {"showticklabels": False}
    subjects = map(html.unescape, layout["meta"].get("tickSubjects", ()))
    if ticks := [pseudonyms.by_subject[name] for name in subjects if name in pseudonyms.by_subject]:
        axes["xaxis"] = {"ticktext": ticks, "automargin": True}
    names = [trace.get("name", "") for trace in figure["data"]]
    texts = {
        str(index): list(map(replace_headings, trace["text"]))
        for index, trace in enumerate(figure["data"])
        if aliases and trace.get("mode") == "text"
    }
    return {
        "axes": axes,
        "texts": texts,
        "names": [
            pseudonyms.by_subject.get(html.unescape(name)) or redact_label(name) for name in names
        ],
    }
