"""`AnalysisResult`: the display, diagnostics and file output that all API results share."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar

import pandas as pd

from curvekin.analyses.archive.serialization import pack_archive
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.api.errors import CurvekinError
from curvekin.api.output_files import OutputWriter, WrittenFiles, encode_table
from curvekin.api.resolution import ResolvedAnalysis
from curvekin.api.sources import PathLike, to_path
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _

_MAX_DISPLAYED_LINES = 25
_MAX_DISPLAYED_ROWS = 10


class AnalysisResult(ABC):
    """Base class of results. With `pseudonymize=True`, its methods return pseudonyms only.

    Attributes hold the real names, and so does a pickle, which includes the input files.
    """

    _sheet_name: ClassVar[str]

    def __init__(
        self,
        analysis: ResolvedAnalysis,
        diagnostics: tuple[Diagnostic, ...],
        clustering: ClusteringResult | None = None,
    ) -> None:
        self._analysis, self._clustering = analysis, clustering
        self.diagnostics = (*analysis.diagnostics, *diagnostics)

    @abstractmethod
    def _build_table(self, exporter: Exporter) -> pd.DataFrame:
        """Build the result's main table."""

    @abstractmethod
    def _summarize(self, exporter: Exporter) -> list[str]:
        """Return the summary lines of `repr`."""

    def to_frame(self) -> pd.DataFrame:
        """Return the table that the corresponding command writes."""
        return self._export_frame(self._build_table)

    def get_messages(self) -> list[str]:
        """Format `diagnostics`, which say what was dropped, converted or chosen, and omissions."""
        with self._analysis.open_exporter() as exporter:
            return self._format_messages(exporter)

    def get_key(self) -> pd.DataFrame:
        """Return the table that maps pseudonyms to real names."""
        with self._analysis.open_exporter() as exporter:
            if exporter.pseudonyms is None:
                raise CurvekinError("get_key() requires pseudonymize=True")
            return exporter.pseudonyms.build_key_table()

    def write_table(self, path: PathLike, *, key_path: PathLike | None = None) -> WrittenFiles:
        """Write `to_frame()` as .csv, .tsv or .xlsx, and the pseudonym key to `key_path`."""
        return self._write_tables({to_path(path): (self._sheet_name, self._build_table)}, key_path)

    def save(self, path: PathLike) -> None:
        """Write the input files, corrections and settings as a `.curvekin` file, with real names.

        The dashboard, the commands and the API all open it.
        """
        self._write_file(path, self._encode_saved_analysis)

    def __repr__(self) -> str:
        with self._analysis.open_exporter() as exporter:
            return "\n".join([f"<{type(self).__name__}>", *self._describe(exporter)])

    def _repr_html_(self) -> str:
        with self._analysis.open_exporter() as exporter:
            text = html.escape("\n".join(self._describe(exporter)))
            table = exporter.sort_rows(self._build_table(exporter))
        preview = table.to_html(max_rows=_MAX_DISPLAYED_ROWS, index=False, show_dimensions=True)
        return (
            f"<div><strong>{type(self).__name__}</strong>"
            f'<p style="white-space: pre-wrap">{text}</p>{preview}</div>'
        )

    def _describe(self, exporter: Exporter) -> list[str]:
        lines = [*self._summarize(exporter), *self._format_messages(exporter)]
        if (hidden_count := len(lines) - _MAX_DISPLAYED_LINES) > 0:
            lines[_MAX_DISPLAYED_LINES:] = [_("and {count:,} more").format(count=hidden_count)]
        return lines

    def _format_messages(self, exporter: Exporter) -> list[str]:
        diagnostics = self.diagnostics
        if exporter.pseudonyms:
            diagnostics = exporter.pseudonyms.redact_diagnostics(diagnostics)
        omissions = exporter.collect_omissions(self._clustering)
        return [*map(format_message, diagnostics), *omissions.format_messages()]

    def _export_frame(self, build_table: Callable[[Exporter], pd.DataFrame]) -> pd.DataFrame:
        with self._analysis.open_exporter() as exporter:
            return exporter.sort_rows(build_table(exporter)).reset_index(drop=True)

    def _encode_saved_analysis(self, exporter: Exporter) -> bytes:
        return pack_archive(exporter.spec, self._clustering, exporter.context.open_upload)

    def _create_writer(self, key_path: PathLike | None = None) -> OutputWriter:
        request = self._analysis.request
        if key_path is not None and not request.is_pseudonymized:
            raise CurvekinError("key_path requires pseudonymize=True")
        return OutputWriter(request.input_paths, None if key_path is None else to_path(key_path))

    def _write_file(self, path: PathLike, encode: Callable[[Exporter], bytes]) -> None:
        with self._analysis.open_exporter() as exporter:
            self._create_writer().write_files({to_path(path): encode(exporter)}, exporter)

    def _write_tables(
        self,
        builders: Mapping[Path, tuple[str, Callable[[Exporter], pd.DataFrame]]],
        key_path: PathLike | None,
    ) -> WrittenFiles:
        """Write one table to each path. `builders` holds its sheet name and its builder."""
        writer, files = self._create_writer(key_path), {}
        with self._analysis.open_exporter() as exporter:
            omissions = exporter.collect_omissions(self._clustering)
            for path, (sheet_name, build_table) in builders.items():
                writer.check_table_path(path)
                table = exporter.sort_rows(build_table(exporter))
                files[path] = encode_table(path, sheet_name, table, omissions.format_messages())
            writer.write_files(files, exporter)
        return WrittenFiles(tuple(files), omissions)
