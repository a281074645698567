"""Encoding of export tables as CSV, and of the clustering summary as `summary.json`."""

import json
import re
from dataclasses import asdict

import pandas as pd

from curvekin.analyses.clustering.model import round_scores
from curvekin.analyses.profiles.zongqi import ZongqiClassification
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.text.associations import build_associations_table

_FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return (
        f"'{text}" if _FORMULA_PATTERN.match(text) and not _NUMBER_PATTERN.fullmatch(text) else text
    )


def encode_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    """Encode `table` as CSV in UTF-8 with a BOM (for Excel), escaping formula-like text."""
    text_columns = table.select_dtypes(exclude="number")
    escaped = table.assign(
        **{
            str(name): column.astype("category").map(_escape_formula, na_action="ignore")
            for name, column in text_columns.items()
        }
    )
    csv_text = escaped.rename(columns=_escape_formula).to_csv(
        sep=separator, index=False, float_format="%.15g", lineterminator="\n"
    )
    return csv_text.encode("utf-8-sig")


def encode_summary_json(bundle: ExportBundle, file_names: list[str]) -> bytes:
    """Encode `summary.json`. `file_names` lists the other files of the same export."""
    clustering = bundle.clustering
    settings = clustering.settings
    summary = {
        "method": settings.method,
        "k": clustering.k,
        "structure": clustering.structure,
        "sizes": clustering.sizes.tolist(),
        "groups": _to_json_records(bundle.cluster_summary_table),
        "associations": _to_json_records(build_associations_table(clustering)),
        "silhouette": round(float(clustering.silhouettes.mean()), 4),
        "silhouette_by_k": round_scores(clustering.silhouette_by_k),
        "set_aside": {name: format_message(reason) for name, reason in clustering.excluded.items()},
        "omitted": asdict(bundle.omissions),
        "settings": bundle.effective_settings,
        **clustering.model.build_summary(clustering),
        **({"zongqi": _build_zongqi_summary(clustering.zongqi)} if clustering.zongqi else {}),
        "notes": [
            *map(format_message, (*bundle.data_diagnostics, *clustering.diagnostics)),
            *bundle.omissions.format_messages(),
        ],
        "files": file_names,
    }
    return (json.dumps(summary, indent=2, ensure_ascii=False) + "\n").encode()


def _to_json_records(table: pd.DataFrame) -> object:
    """Convert `table` to records, with None in place of NaN, which JSON does not allow."""
    return json.loads(table.to_json(orient="records"))


def _build_zongqi_summary(classification: ZongqiClassification) -> dict[str, object]:
    return {
        "groups": classification.categories,
        "evidence": [
            {
                "variable": criterion.variable,
                "aspect": criterion.feature_type,
                "direction": criterion.direction,
                "values": criterion.values,
                "outcomes": criterion.statuses,
            }
            for criterion in classification.criteria
        ],
    }


def encode_table_files(bundle: ExportBundle) -> dict[str, bytes]:
    """Return the contents of each CSV file and of `summary.json`, keyed by file name."""
    tables = {f"{name}.csv": encode_csv(table) for name, table in bundle.tables.items()}
    return tables | {"summary.json": encode_summary_json(bundle, list(tables))}
