"""Browser tests of uploading files, directories and zip archives."""

import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from curvekin.cohort.diagnostics.reading import TooManyFiles
from curvekin.cohort.io.sources import MAX_FILES
from curvekin.reporting.i18n.formatting import format_message
from tests.support.synthetic_data import make_three_cluster_table


@pytest.fixture
def input_directory(write_csv_file, tmp_path):
    """Six subjects in one file each, half of them in a subdirectory."""
    for index, (name, rows) in enumerate(make_three_cluster_table(6).groupby("subject")):
        write_csv_file(rows.drop(columns="subject"), f"squad/{'later/' * (index % 2)}{name}.csv")
    (tmp_path / "squad" / ".DS_Store").write_bytes(b"\0")
    return tmp_path / "squad"


def list_member_names(dashboard):
    return sorted(dashboard.get_rows("members").locator("[col-id=id]").all_inner_texts())


@pytest.mark.parametrize(
    "mode", ["files", "directory", "zip", "dropped files", "dropped directory"]
)
def test_every_upload_mode_produces_clusters(dashboard, input_directory, mode):
    files = sorted(input_directory.rglob("*.csv"))
    match mode:
        case "files":
            dashboard.upload(files)
        case "directory":
            dashboard.upload([input_directory], "Choose a folder")
        case "zip":
            dashboard.upload([shutil.make_archive(input_directory, "zip", input_directory)])
        case _:
            dashboard.drop(files if mode == "dropped files" else [input_directory])
    expect(dashboard.get_rows("members")).to_have_count(6)
    assert list_member_names(dashboard) == sorted(path.stem for path in files)
    expect(dashboard.page.locator("#drop-overlay")).to_be_hidden()


def test_a_repeated_file_name_is_deduplicated_only_if_the_content_is_identical(
    dashboard, input_directory
):
    first, second = sorted(input_directory.glob("*.csv"))[:2]
    dashboard.upload([first])
    dashboard.open("data")
    dashboard.upload([first])
    expect(dashboard.get_rows("files")).to_have_count(1)
    dashboard.upload([second.replace(first)])
    expect(dashboard.get_rows("files")).to_have_count(2)
    assert pd.read_csv(dashboard.download("Download as one table"))["subject"].nunique() == 2


def test_an_invalid_file_is_reported_and_removable_while_the_rest_load(dashboard, input_directory):
    (input_directory / "broken.csv").write_bytes(bytes(range(256)))
    dashboard.drop([input_directory])
    expect(dashboard.get_rows("members")).to_have_count(6)
    expect(dashboard.page.locator("#results")).to_contain_text("broken.csv")
    dashboard.open("data")
    with dashboard.expect_render():
        dashboard.get_rows("files").filter(has_text="broken.csv").get_by_role("button").click()
    expect(dashboard.get_rows("files").filter(has_text="broken.csv")).to_contain_text("Removed")
    dashboard.open("groups")
    expect(dashboard.page.locator("#results")).not_to_contain_text("broken.csv")


def test_the_only_file_is_marked_as_rejected_if_unreadable(dashboard, tmp_path):
    (tmp_path / "empty.csv").touch()
    dashboard.upload([tmp_path / "empty.csv"])
    expect(dashboard.get_rows("files").filter(has_text="empty.csv")).to_have_class(
        re.compile("is-rejected")
    )


def test_real_files_replace_the_example(dashboard, input_directory):
    dashboard.click("Running squad")
    expect(dashboard.page.locator("#top .simulated")).to_be_visible()
    dashboard.drop([input_directory])
    expect(dashboard.get_rows("members")).to_have_count(6)
    expect(dashboard.page.locator("#top .simulated")).to_be_hidden()


def test_too_many_files_are_rejected_before_upload(dashboard, input_directory):
    dashboard.page.locator("#shell").evaluate("shell => shell.dataset.maxFiles = 2")
    with dashboard.page.expect_file_chooser() as chooser:
        dashboard.page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files(list(input_directory.glob("*.csv")))
    expect(dashboard.page.locator("#alert-text")).to_have_text(
        format_message(TooManyFiles(MAX_FILES))
    )
