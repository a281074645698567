"""The result of `ClusterAnalysis.compare`, the counterpart of `curvekin cluster --compare`."""

import pandas as pd

from curvekin.analyses.clustering.comparison import compare_clusterings
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.api.resolution import ResolvedAnalysis
from curvekin.api.result import AnalysisResult
from curvekin.api.summaries import summarize_comparison
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.text.comparison import build_comparison_table


class ClusterComparison(AnalysisResult):
    """The agreement between an analysis's clusters and those of `method` at the same K."""

    _sheet_name = "compared"

    def __init__(
        self, analysis: ResolvedAnalysis, first: ClusteringResult, second: ClusteringResult
    ) -> None:
        super().__init__(analysis, (), first)
        self.method = str(second.settings.method)
        self.partitions = compare_clusterings(first, second)
        self.adjusted_rand_index = float(self.partitions.adjusted_rand_index)
        self._table = build_comparison_table(first, second, self.partitions)

    def _build_table(self, exporter: Exporter) -> pd.DataFrame:
        if exporter.pseudonyms is None:
            return self._table
        subjects = self._table["subject"].map(exporter.pseudonyms.by_subject)
        return self._table.assign(subject=subjects)

    def _summarize(self, exporter: Exporter) -> list[str]:
        return summarize_comparison(self.partitions, self.method)
