"""Importing and calling the API leaves the process, and a user's own modules, unaffected."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import curvekin

IMPORT_SCRIPT = """
import sys
import curvekin

assert set(curvekin.__all__) <= set(dir(curvekin))
assert [name for name in sys.modules if name.startswith(("curvekin.", "numpy", "pandas"))] == []
"""

CALL_SCRIPT = """
import argparse, gc, logging, os, sys, threading, warnings

# What these libraries do on import is not Curvekin's doing.
import numba, numpy, pandas, plotly.io, scipy.signal, scipy.stats, sklearn.cluster, threadpoolctl

def get_process_state():
    return {
        "gc": (gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()),
        "sys": (list(sys.path), list(sys.meta_path), sys.getswitchinterval(), sys.stdout.errors),
        "argparse": dict(vars(argparse)),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "numba": {key: repr(value) for key, value in vars(numba.config).items() if key.isupper()},
        "numpy": (numpy.geterr(), numpy.random.get_state()[1].tolist()),
        "plotly": plotly.io.templates.default,
        # Plotly's lazily imported modules add filters for its own deprecations.
        "warnings": [entry for entry in warnings.filters if "plotly" not in str(entry)],
        "environment": dict(os.environ),
        "threads": threading.enumerate(),
        "blas": [library["num_threads"] for library in threadpoolctl.threadpool_info()],
    }

before = get_process_state()
import curvekin

result = curvekin.cluster_cohort(curvekin.read_cohort("table.csv"), language="zh")
result.write_files("out"), result.plot_curves(), result.predict("table.csv")
curves = curvekin.CurveImputer("gp").fit_transform(numpy.where(numpy.eye(8), numpy.nan, range(8)))
after = get_process_state()
assert not (changes := [name for name in before if before[name] != after[name]]), changes
"""


@pytest.mark.parametrize("script", [IMPORT_SCRIPT, CALL_SCRIPT], ids=["import", "call"])
def test_the_process_is_unchanged(script, table):
    table.to_csv("table.csv", index=False)
    for name in "algorithms analyses api app cli cohort components reporting server".split():
        Path(f"{name}.py").write_text(f"raise SystemExit('imported the user module {name}')")
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


def test_every_public_name_resolves():
    names = [name for name in curvekin.__all__ if name != "__version__"]
    assert [getattr(curvekin, name).__name__ for name in names] == names
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert curvekin.__version__ == project["version"]
    assert not hasattr(curvekin, "absent")
