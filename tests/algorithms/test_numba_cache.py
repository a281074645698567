"""End-to-end tests of kernel cache invalidation, on a temporary package in new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from curvekin.algorithms import numba_cache

HELPER_SOURCE = """
from numba.extending import register_jitable

@register_jitable
def get_factor():
    return {factor}
"""
KERNEL_SOURCE = """
from package.helpers.factor import get_factor
from package.numba_cache import compile_kernel

@compile_kernel()
def scale_value(value):
    return get_factor() * value
"""
SCRIPT = """
import os
from numba import config

settings, environment = dict(vars(config)), dict(os.environ)
from package.kernel import scale_value
assert (vars(config), os.environ) == (settings, environment)
assert scale_value.__qualname__ == scale_value.py_func.__qualname__ == "scale_value"
print(scale_value(10), "cached" if scale_value.stats.cache_hits else "compiled")
"""


def run_kernel(directory):
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(directory / "cache"),
        # Python's bytecode cache would miss an edit of equal size within the same second.
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True).strip()


def test_editing_helper_in_another_file_recompiles_kernel(tmp_path):
    helper_path = tmp_path / "package" / "helpers" / "factor.py"
    helper_path.parent.mkdir(parents=True)
    helper_path.write_text(HELPER_SOURCE.format(factor=2))
    (tmp_path / "package" / "kernel.py").write_text(KERNEL_SOURCE)
    shutil.copy(numba_cache.__file__, tmp_path / "package")
    assert run_kernel(tmp_path) == "20 compiled"
    assert run_kernel(tmp_path) == "20 cached"

    helper_path.write_text(HELPER_SOURCE.format(factor=3))
    assert run_kernel(tmp_path) == "30 compiled"
    assert len(list(tmp_path.rglob("*.nbc"))) == 1, "stale machine code must be deleted"


def test_no_kernel_enables_numba_caching_directly():
    source_files = Path(numba_cache.__file__).parent.rglob("*.py")
    matches = [path.name for path in source_files if "cache=True" in path.read_text("utf-8")]
    assert matches == ["numba_cache.py"]
