"""scikit-learn estimators for curves on a common time grid.

`X` has shape (n_subjects, n_times) or (n_subjects, n_times, n_variables), with NaN for missing
values. Rows keep their order. Unlike `cluster_cohort`, the estimators apply no unit conversion,
range check or time window.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.prediction.conditional_mean import impute_conditional_mean
from curvekin.algorithms.sampling import select_stratified_indices
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.imputation.pipeline import impute_rows
from curvekin.analyses.prediction.pipeline import SubjectPrediction, predict_clusters
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import EXPERIMENT_SETTINGS, Settings, get_setting_names
from curvekin.analyses.spec import AnalysisSpec, compute_digest
from curvekin.api.arrays import build_array_cohort, wrap_as_preprocessed
from curvekin.api.keywords import CLUSTERING_KEYWORDS, check_keywords, convert_setting_value
from curvekin.api.request import AnalysisRequest
from curvekin.cohort.errors import InputError

EXCLUDED_LABEL = -1

# The conditional mean solves a linear system of this order for each row.
_MAX_REFERENCE_CURVES = 200
# Bounds the memory of the distances between new and training curves
_PREDICTION_BATCH_SIZE = 200
# Settings that are constructor parameters, or that need subject attributes or variable names
_RESERVED_SETTINGS = "k", "method", "seed", "indicators", "within", "zongqi", *EXPERIMENT_SETTINGS
_PARAMETER_BY_SETTING = {"k": "n_clusters", "seed": "random_state", "filler": "method"}


class _CurveEstimator(BaseEstimator):
    """Input validation and seeding that both estimators share."""

    times: ArrayLike | None
    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _validate_curves(self, X: ArrayLike, *, reset: bool, min_size: int = 1) -> FloatArray:
        """Return `X` as floats in its own shape. With `reset`, set `times_` and `n_variables_`."""
        curves = validate_data(
            self,
            X,
            reset=reset,
            dtype=np.float64,
            allow_nd=True,
            ensure_all_finite="allow-nan",
            ensure_min_samples=min_size,
            ensure_min_features=min_size,
        )
        if curves.ndim > 3 or not curves.size:
            raise ValueError(f"X must have 2 or 3 non-empty dimensions, got shape {curves.shape}")
        _subject_count, time_count, variable_count = np.atleast_3d(curves).shape
        if reset:
            times = np.asarray(
                _infer_times(X, time_count) if self.times is None else self.times, dtype=float
            )
            if times.shape != (time_count,) or not (
                np.isfinite(times).all() and (np.diff(times) > 0).all()
            ):
                raise ValueError(f"times must be {time_count} finite, strictly increasing numbers")
            self.times_, self.n_variables_ = times, variable_count
        elif variable_count != self.n_variables_:
            raise ValueError(f"X must have {self.n_variables_} variables, got {variable_count}")
        return curves

    def _draw_seed(self) -> int:
        """Return an integer `random_state` unchanged, so that it equals the `seed` setting."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


class CurveClusterer(ClusterMixin, _CurveEstimator):
    """Cluster curves that may have missing values.

    Args:
        n_clusters: The number of clusters, from 1 to 20. None selects it from the data.
        method: A clustering method's name, or "auto" to select one from the data.
        method_params: Further settings of `cluster_cohort`, such as `{"scale": "subject"}`.
        times: The time of each column, shape (n_times,). The default is a DataFrame's
            numeric or date labels if they increase, or else equal spacing.
        random_state: An integer, a `RandomState` or None.

    Attributes:
        labels_: Each row's cluster, from 0 in descending order of level. A row that is isolated
            or has too few values is labeled -1.
        n_clusters_: The number of clusters.
        method_: The method that was used.
        clustering_: The `ClusteringResult`, whose subjects are the row indices as strings.

    >>> X = np.repeat([[9.0], [1.0], [9.1], [1.1], [9.2], [1.2]], 8, axis=1) + np.arange(8)
    >>> CurveClusterer(n_clusters=2).fit_predict(X)
    array([0, 1, 0, 1, 0, 1])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "auto",
        method_params: Mapping[str, Any] | None = None,
        times: ArrayLike | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.method_params = method_params
        self.times = times
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        curves = self._validate_curves(X, reset=True, min_size=2)
        with AnalysisRequest().open_context() as context:
            spec = AnalysisSpec(settings=self._parse_settings())
            preprocessed = wrap_as_preprocessed(build_array_cohort(curves, self.times_))
            clustering = run_clustering(spec, context, preprocessed, evaluate_all_k=False)
        self.clustering_ = clustering
        self.n_clusters_, self.method_ = clustering.k, str(clustering.settings.method)
        self.labels_ = np.full(len(curves), EXCLUDED_LABEL, dtype=np.int64)
        self.labels_[list(map(int, clustering.member_names))] = clustering.labels
        return self

    def predict(self, X: ArrayLike) -> IntArray:
        """Assign each row to a fitted cluster, or -1 if it resembles none or has too few values."""
        curves, predictions = self._predict_rows(X)
        labels = np.full(len(curves), EXCLUDED_LABEL, dtype=np.int64)
        for prediction in predictions:
            if prediction.cluster is not None:
                labels[int(prediction.subject)] = prediction.cluster
        return labels

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return cluster probabilities, shape (n_subjects, n_clusters), NaN for too few values.

        They are conditional on the row belonging to one of the clusters.
        """
        curves, predictions = self._predict_rows(X)
        probabilities = np.full((len(curves), self.n_clusters_), np.nan)
        for prediction in predictions:
            probabilities[int(prediction.subject)] = prediction.probabilities or np.nan
        return probabilities

    def _parse_settings(self) -> Settings:
        method_params = self.method_params or {}
        valid_names = [
            name
            for stage in (Stage.CLUSTERING, Stage.IMPUTATION)
            for name in get_setting_names(stage)
            if name in CLUSTERING_KEYWORDS and name not in _RESERVED_SETTINGS
        ]
        check_keywords("method_params", method_params, valid_names)
        values = {name: convert_setting_value(name, value) for name, value in method_params.items()}
        return _parse_parameters(
            values | {"k": self.n_clusters, "method": self.method, "seed": self._draw_seed()}
        )

    def _predict_rows(self, X: ArrayLike) -> tuple[FloatArray, list[SubjectPrediction]]:
        """Return the validated `X`, and a prediction for each row that has a value."""
        check_is_fitted(self, "clustering_")
        curves = self._validate_curves(X, reset=False)
        cohort = build_array_cohort(curves, self.times_)
        has_values = ~np.isnan(np.atleast_3d(curves)).all(axis=(1, 2))
        batch_numbers = np.where(has_values, np.arange(len(curves)) // _PREDICTION_BATCH_SIZE, -1)
        predictions = []
        with AnalysisRequest().open_context() as context:
            for number in np.unique(batch_numbers[has_values]):
                batch = cohort.select_subjects(batch_numbers == number)
                predictions += predict_clusters(self.clustering_, batch, context)
        return curves, predictions


class CurveImputer(OneToOneFeatureMixin, TransformerMixin, _CurveEstimator):
    """Impute missing values in curves. Observed values are returned unchanged.

    `fit` completes the training curves with `method`, and `transform` returns those values for
    them. Any other row gets the Gaussian conditional mean under the completed curves' mean and
    covariance, or with "linear" its own interpolation. No row's result depends on the other rows
    that are transformed. A variable without any training value is not imputed.

    Args:
        method: An imputer's name, or "auto" to select the most accurate on held-out values.
        times: The time of each column, shape (n_times,). The default is a DataFrame's
            numeric or date labels if they increase, or else equal spacing.
        random_state: An integer, a `RandomState` or None.

    Attributes:
        method_: The imputer that was used.
        completed_curves_: The training curves, shape (n_subjects, n_times, n_variables).

    >>> CurveImputer("linear", times=[0, 1, 4]).fit_transform([[2, np.nan, 10]])
    array([[ 2.,  4., 10.]])
    """

    def __init__(
        self, method: str = "auto", *, times: ArrayLike | None = None, random_state: Any = 0
    ) -> None:
        self.method = method
        self.times = times
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Complete the training curves `X`. `y` is ignored."""
        curves = np.atleast_3d(self._validate_curves(X, reset=True))
        self.completed_curves_, self.method_ = self._impute_jointly(curves, self.method)
        self._index_by_digest = {
            _compute_row_digest(row): index for index, row in enumerate(curves)
        }
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Return a completed copy of `X`."""
        check_is_fitted(self, "completed_curves_")
        validated = self._validate_curves(X, reset=False)
        curves = np.atleast_3d(validated).copy()
        for row in curves:
            if (index := self._index_by_digest.get(_compute_row_digest(row))) is not None:
                row[:] = self.completed_curves_[index]
        if self.method_ == "linear" and np.isnan(curves).any() and not np.isnan(curves).all():
            is_unobserved = np.isnan(curves).all(axis=1, keepdims=True)
            curves = np.where(is_unobserved, np.nan, self._impute_jointly(curves, "linear")[0])
        references = self.completed_curves_[
            select_stratified_indices(len(self.completed_curves_), _MAX_REFERENCE_CURVES)
        ]
        for variable in range(self.n_variables_):
            curves[..., variable] = impute_conditional_mean(
                references[..., variable], curves[..., variable]
            )
        mean_curves = self.completed_curves_.mean(axis=0)
        return np.where(np.isnan(curves), mean_curves, curves).reshape(validated.shape)

    def _impute_jointly(self, curves: FloatArray, method: str) -> tuple[FloatArray, str]:
        """Return `curves` completed by one fit of `method`, and the imputer that was used."""
        with AnalysisRequest().open_context(use_dask=False) as context:
            settings = _parse_parameters({"filler": method, "seed": self._draw_seed()})
            cohort = build_array_cohort(curves, self.times_)
            imputation = impute_rows(cohort, settings, context).imputation
        estimates = imputation.values.reshape(curves.shape)
        return np.where(np.isnan(curves), estimates, curves), imputation.method


def _infer_times(X: ArrayLike, time_count: int) -> ArrayLike:
    """Return increasing column labels as numbers (dates in days), or else column indices."""
    if isinstance(X, pd.DataFrame) and X.columns.is_monotonic_increasing and X.columns.is_unique:
        labels: pd.Index[Any] = X.columns
        if labels.dtype.kind in "iuf":
            return labels
        if labels.dtype.kind in "mM":
            return np.asarray([(label - labels[0]) / pd.Timedelta(days=1) for label in labels])
    return np.arange(time_count)


def _parse_parameters(values: Mapping[str, Any]) -> Settings:
    """Parse settings, and name the estimator's parameter in any error."""
    try:
        return Settings.parse(values)
    except InputError as error:
        fields = vars(error.cause)
        if parameter := _PARAMETER_BY_SETTING.get(fields.get("setting", "")):
            raise InputError(type(error.cause)(**fields | {"setting": parameter})) from None
        raise


def _compute_row_digest(row: FloatArray) -> str:
    """Hash a row's values. NaN has several bit patterns, so it is replaced by infinity."""
    return compute_digest(np.where(np.isnan(row), np.inf, row).tobytes())
