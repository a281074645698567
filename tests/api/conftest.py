"""Fixtures of the API tests: a working directory and a small three-cluster table."""

import pytest

from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    return make_three_cluster_table(18, 16)
