"""The registry of clustering methods: one `MethodSpec` per method, read by every layer.

This module must not import numerical libraries, so that `--help` starts quickly. A method's own
module is imported when the method first runs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from curvekin.cohort.errors import N_

# Equal to `algorithms.dtw.MAX_SERIES`, which cannot be imported here.
MAX_DTW_SUBJECTS = 10_000
# Limit of the sparse model on basis functions times variables
MAX_COEFFICIENTS = 120


@dataclass(frozen=True, kw_only=True)
class MethodSpec:
    """What is known about a clustering method without importing it. Messages are untranslated.

    Attributes:
        label: The method's name on the page.
        entry_point: `module:function`. The function takes a `ClusteringInput` and an
            `ExecutionContext`, and returns a `ClusteringResult`.
        description: The sentences for the report's methods paragraph. A placeholder is the name of
            a setting, or the key of a reference.
        references: Citations by key, in addition to the report's shared bibliography.
        deviations: By setting, a sentence on how its value "default" departs from the publication.
        settings: The method-specific settings that it uses. A setting that no method lists applies
            to all methods.
        setting_hints: By setting, how the method selects its automatic value.
        max_subjects: Limit on the size of the cohort.
        max_coefficients: Limit on basis functions times variables.
        requires_imputation: Whether missing values inside each curve are imputed before fitting.
        is_stochastic: Whether the clusters depend on the seed.
        replaces_outliers: Whether the result's cohort has estimates in place of outliers.
        is_in_feasibility_study: Whether `methods.sparse.feasibility` evaluates the method.
    """

    label: str
    entry_point: str
    description: str
    references: Mapping[str, str] = field(default_factory=dict)
    deviations: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    setting_hints: Mapping[str, str] = field(default_factory=dict)
    max_subjects: int | None = None
    max_coefficients: int | None = None
    requires_imputation: bool = False
    is_stochastic: bool = True
    replaces_outliers: bool = False
    is_in_feasibility_study: bool = False


METHODS = {
    "shape": MethodSpec(
        label=N_("Curve shape (DTW)"),
        entry_point="curvekin.analyses.methods.shape.fit:cluster_subjects",
        description=N_(
            "Following DTW_MFAC {li}, each curve was reduced to its threshold points (ε = "
            "{epsilon:g} SD). Two subjects’ distance was the mean, over variables, of dynamic time "
            "warping {sakoe} within a window of {window}%. Groups were cut from Ward’s tree {ward}."
        ),
        references={
            "li": (
                "Li H, Xia Y, Zou J. Selection method of middle and long distance endurance "
                "athletes based on CPET time series clustering "
                "(基于CPET时序聚类的中长跑耐力运动员选拔方法). Computer Engineering 2022; 48(9): "
                "262–268. doi:10.19678/j.issn.1000-3428.0062522"
            ),
        },
        deviations={
            "points": N_("Unlike the published rule, slow ramps and their bends were kept.")
        },
        settings=("epsilon", "window", "points"),
        max_subjects=MAX_DTW_SUBJECTS,
        requires_imputation=True,
        is_stochastic=False,
    ),
    "sparse": MethodSpec(
        label=N_("Model for sparse curves"),
        entry_point="curvekin.analyses.methods.sparse.fit:cluster_subjects",
        description=N_(
            "Groups were found with the mixed-effects model for sparsely sampled curves {james}, "
            "as applied to vital signs by Gao and others {gao_yi}. It had {basis} B-spline "
            "functions for each variable and a regularised covariance, and was fitted by EM from "
            "several starts."
        ),
        references={
            "james": (
                "James GM, Sugar CA. Clustering for sparsely sampled functional data. Journal of "
                "the American Statistical Association 2003; 98(462): 397–408."
            ),
            "sugar": (
                "Sugar CA, James GM. Finding the number of clusters in a dataset: an "
                "information-theoretic approach. Journal of the American Statistical Association "
                "2003; 98(463): 750–763."
            ),
        },
        deviations={"tails": N_("Unlike the published model, erratic subjects could weigh less.")},
        settings=("basis", "dimensions", "spread", "tails"),
        setting_hints={"basis": N_("Automatic: the fewest that predict held-out readings well.")},
        max_coefficients=MAX_COEFFICIENTS,
        is_in_feasibility_study=True,
    ),
    "robust": MethodSpec(
        label=N_("Robust score for panels (MCD)"),
        entry_point="curvekin.analyses.methods.robust.fit:cluster_subjects",
        description=N_(
            "Following Tang and Deng {tang}, the variables were combined into one score by the "
            "principal components of their Fast-MCD correlations {mcd}. Score series were compared "
            "by dynamic time warping {sakoe} within a window of {window}%, and groups were cut "
            "from Ward’s tree {ward}."
        ),
        references={
            "tang": (
                "Tang T, Deng G (唐婷婷, 邓光明). [Panel data clustering by dynamic time warping "
                "with Fast-MCD; in Chinese]. Guilin University of Technology."
            ),
            "mcd": (
                "Rousseeuw PJ, Van Driessen K. A fast algorithm for the minimum covariance "
                "determinant estimator. Technometrics 1999; 41(3): 212–223."
            ),
        },
        deviations={
            "outliers": N_(
                "Unlike the published method, readings that broke from their subject’s own trend "
                "were replaced by it."
            )
        },
        settings=("window", "fit", "outliers"),
        max_subjects=MAX_DTW_SUBJECTS,
        requires_imputation=True,
        is_stochastic=False,
        replaces_outliers=True,
    ),
    "consensus": MethodSpec(
        label=N_("Consensus of five views"),
        entry_point="curvekin.analyses.methods.consensus:cluster_subjects",
        description=N_(
            "Curves were compared in five ways: dynamic time warping {sakoe} of their values and "
            "of their slopes, distance at the best shift, move-split-merge {msm}, and the "
            "frequency of small patterns. The five affinities were summed, and groups were cut by "
            "Ward’s rule {ward} from the leading eigenvectors."
        ),
        references={
            "msm": (
                "Stefan A, Athitsos V, Das G. The move-split-merge metric for time series. IEEE "
                "Transactions on Knowledge and Data Engineering 2013; 25(6): 1425–1438."
            ),
        },
        # The affinity matrix is dense, and its eigendecomposition takes cubic time.
        max_subjects=3_000,
        requires_imputation=True,
        is_stochastic=False,
    ),
    "pace": MethodSpec(
        label=N_("Mixture of PACE scores"),
        entry_point="curvekin.analyses.methods.pace:cluster_subjects",
        description=N_(
            "Functional principal component scores were estimated by conditional expectation "
            "(PACE) {yao}, and grouped by a Gaussian mixture."
        ),
    ),
    "filtering": MethodSpec(
        label=N_("k-means on fitted coefficients"),
        entry_point="curvekin.analyses.methods.filtering:cluster_subjects",
        description=N_(
            "Each curve was fitted by least squares with {basis} basis functions ({basis_kind}), "
            "and the coefficients were grouped by k-means {abraham}."
        ),
        references={
            "abraham": (
                "Abraham C, Cornillon PA, Matzner-Løber E, Molinari N. Unsupervised curve "
                "clustering using B-splines. Scandinavian Journal of Statistics 2003; 30(3): "
                "581–595."
            ),
        },
        settings=("basis", "basis_kind"),
        setting_hints={
            "basis": N_("Automatic: the most that nearly every subject’s readings can carry.")
        },
        is_in_feasibility_study=True,
    ),
    "raw": MethodSpec(
        label=N_("k-means on the values"),
        entry_point="curvekin.analyses.methods.raw:cluster_subjects",
        description=N_(
            "Subjects with a reading at every time were grouped by k-means on those readings."
        ),
        is_in_feasibility_study=True,
    ),
}
