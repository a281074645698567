"""`read_cohort` on DataFrames in each layout, with and without a meaningful index."""

import numpy as np
import pandas as pd
import pytest

import curvekin

LONG = pd.DataFrame(
    {
        "subject": np.repeat(["a", "b", "c"], 4),
        "time": np.tile([0, 5, 10, 15], 3),
        "value": np.arange(12) + 1.125,
    }
)
WIDE = LONG.pivot(index="subject", columns="time", values="value")
LAYOUTS = {
    "long": LONG,
    "shuffled rows": LONG.sample(frac=1, random_state=0),
    "subject index": LONG.set_index("subject"),
    "unnamed subject index": LONG.set_index("subject").rename_axis(None),
    "unnamed time index": LONG.astype({"time": float}).set_index("time").rename_axis(None),
    "index that repeats a column": LONG.set_index("subject", drop=False),
    "MultiIndex": LONG.set_index(["subject", "time"]),
    "unnamed MultiIndex": LONG.set_index(["subject", "time"]).rename_axis([None, None]),
    "Series": LONG.set_index(["subject", "time"])["value"].rename(None),
    "nullable types": LONG.convert_dtypes().astype({"subject": "category"}),
    "timedeltas": LONG.assign(time=pd.to_timedelta(LONG["time"], "s")),
    "wide": WIDE,
    "wide with a subject column": WIDE.reset_index(),
    "wide with unnamed axes": WIDE.rename_axis(index=None, columns=None),
    "wide with timedeltas": WIDE.set_axis(pd.to_timedelta(WIDE.columns, "s"), axis="columns"),
    "wide with a variable level": LONG.pivot(index="subject", columns="time"),
    "a column per subject": WIDE.T,
    "list": [LONG[:4], LONG[4:]],
    "dict by subject": {name: rows[["time", "value"]] for name, rows in LONG.groupby("subject")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cohort(layout):
    result = curvekin.read_cohort(LAYOUTS[layout])
    assert result.to_frame().to_numpy().tolist() == LONG.to_numpy().tolist()
    assert result.get_messages() == []


@pytest.mark.parametrize("settings", [{"decimal": "comma"}, {"encoding": "gb18030"}])
def test_reading_settings_for_files_do_not_corrupt_a_dataframe(settings):
    table = LONG.replace({"a": "张三"})
    cohort = curvekin.read_cohort(table, **settings).cohort
    assert cohort.subjects == ("b", "c", "张三")
    assert sorted(cohort.get_values("value")) == LONG["value"].tolist()


@pytest.mark.parametrize("index", [[0, 1, 2], [101, 205, 309]])
def test_an_integer_index_names_the_subjects_of_a_matrix(index):
    cohort = curvekin.read_cohort(pd.DataFrame(WIDE.to_numpy(), index)).cohort
    assert cohort.subjects == tuple(map(str, index))


def test_a_datetime_index_holds_the_times():
    times = pd.Timestamp("2026-02-01 08:00") + pd.to_timedelta(LONG["time"].to_numpy(), "min")
    result = curvekin.read_cohort(LONG.drop(columns="time").set_axis(times))
    assert pd.to_datetime(result.to_frame()["time"]).tolist() == times.tolist()


def test_a_roster_may_be_an_indexed_dataframe():
    roster = pd.DataFrame({"age": [30, 20, 40]}, ["b", "a", "c"])
    cohort = curvekin.read_cohort(LONG, roster=roster, only="age>=30").cohort
    assert (cohort.subjects, cohort.attributes["age"].tolist()) == (("b", "c"), ["30", "40"])


def test_unusable_data_raise_readable_errors():
    with pytest.raises(curvekin.CurvekinError, match=r"data\.csv"):
        curvekin.read_cohort(pd.DataFrame())
    with pytest.raises(curvekin.CurvekinError, match="at least one file"):
        curvekin.read_cohort([])
    with pytest.raises(TypeError, match=r"got ndarray.*curvekin\.estimators"):
        curvekin.read_cohort(np.ones((3, 4)))


@pytest.mark.parametrize(
    "times",
    [
        [-3, -1, 0, 2],
        pd.date_range("2024-01-01", periods=4, freq="18h"),
        pd.to_timedelta([0, 1, 2, 5], unit="h"),
    ],
    ids=["negative", "dates", "durations"],
)
def test_unstacked_variables_equal_the_long_table(times):
    table = LONG.assign(time=np.tile(times, 3), sbp=np.arange(100, 112))
    table = table.rename(columns={"value": "lift"})
    unstacked = table.set_index(["subject", "time"]).unstack()
    actual, expected = (curvekin.read_cohort(data).to_frame() for data in (unstacked, table))
    assert len(actual) == 12
    pd.testing.assert_frame_equal(actual, expected)
