"""Saving an analysis archive, reopening it, and rejecting invalid archives."""

import json
import zipfile
from dataclasses import asdict, fields, replace
from pathlib import Path

import pandas as pd
import pytest

from curvekin.analyses.archive.serialization import pack_archive, unpack_archive
from curvekin.analyses.clustering import hierarchical
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import (
    AnalysisSpec,
    Correction,
    CorrectionAction,
    Upload,
    compute_digest,
)
from curvekin.cli.parser import run_cli
from curvekin.cohort.io import sources
from curvekin.reporting.export.registry import Exporter
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

# Never regenerate this file: every later release must open it unchanged.
VERSION_1_ARCHIVE = Path(__file__).with_name("version_1.curvekin")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(arguments, *files):
    command, *options = arguments.split()
    return run_cli([command, *map(str, files), *options])


def read_summary(directory):
    return json.loads(Path(directory, "summary.json").read_text(encoding="utf-8"))


def write_modified_archive(edit_manifest=lambda manifest: None, edit_file=lambda content: content):
    with (
        zipfile.ZipFile(VERSION_1_ARCHIVE) as source,
        zipfile.ZipFile("altered.curvekin", "w") as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            if name == "analysis.json":
                edit_manifest(manifest := json.loads(content))
                content = json.dumps(manifest)
            target.writestr(name, edit_file(content) if name.startswith("files/") else content)
    return "altered.curvekin"


def test_a_version_1_archive_reproduces_its_clusters(capsys):
    assert run_command("cluster --no-report --out out", VERSION_1_ARCHIVE) == 0
    assert "same as when they were saved" in capsys.readouterr().out
    groups = pd.read_csv("out/groups.csv", index_col="subject")
    cluster_numbers = groups["group"].dropna()
    assert (cluster_numbers - 1).tolist() == get_true_labels(cluster_numbers.index)
    assert set(groups.index) - set(cluster_numbers.index) == {"s4"}
    assert "s13" not in groups.index
    assert groups["team"]["s0"] == "typed"
    assert groups["team"]["s1"] == "blue"
    assert read_summary("out")["settings"]["window"] == 20


def test_the_archive_reproduces_the_outputs_without_the_inputs(capsys):
    make_three_cluster_table(12).rename(columns={"time": "Aika"}).to_csv("table.csv", index=False)
    flags = "--column Aika=time --k 4 --keep-all --set-aside s2 --missing 20"
    assert run_command(f"cluster table.csv {flags} --out first") == 0
    Path("table.csv").unlink()
    Path("renamed.zip").write_bytes(Path("first/analysis.curvekin").read_bytes())
    assert run_command("cluster renamed.zip --out second") == 0
    for name in ("groups.csv", "summary.json", "group_curves.csv", "analysis.curvekin"):
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()

    capsys.readouterr()
    flags = "--k auto --no-keep-all --column drift=ignored --put-back s2 --no-report"
    assert run_command(f"cluster renamed.zip {flags} --out third") == 0
    assert "differ from those that were saved" in capsys.readouterr().err
    settings = read_summary("third")["settings"]
    assert (settings["k"], settings["keep_all"], settings["indicators"]) == (3, False, ["lift"])
    assert read_summary("third")["set_aside"] == {}

    assert run_command("cluster first/analysis.curvekin --out first") == 1
    assert "is an input" in capsys.readouterr().err
    assert run_command("convert first --out tidy.csv") == 1
    assert "This is a saved analysis" in capsys.readouterr().err


def test_the_other_commands_take_a_saved_analysis_and_further_files():
    make_three_cluster_table(2).assign(subject=lambda table: "new " + table["subject"]).to_csv(
        "more.csv"
    )
    assert run_command("convert more.csv --out tidy.csv", VERSION_1_ARCHIVE) == 0
    assert pd.read_csv("tidy.csv")["subject"].nunique() == 15 - 1 + 2
    assert run_command("impute --method linear --out filled.csv", VERSION_1_ARCHIVE) == 0


def test_saved_choices_restore_the_clusters_when_automatic_selection_changes(monkeypatch, capsys):
    monkeypatch.setattr(hierarchical, "select_k", lambda requested_k, *_: (requested_k or 2, ()))
    assert run_command("cluster --no-report --out out", VERSION_1_ARCHIVE) == 0
    assert "the saved choices are used" in capsys.readouterr().err
    assert read_summary("out")["k"] == 3


def test_irreproducible_clusters_are_reported(capsys):
    name = write_modified_archive(lambda manifest: manifest["groups"].update(s0=2))
    assert run_command("cluster --no-report --out out", name) == 0
    assert "for one subject of 14: s0" in capsys.readouterr().err


def test_a_version_1_correction_keeps_its_subject_when_a_duplicate_name_is_added():
    table = make_three_cluster_table(2, seed=5)
    table.to_csv("later.csv", index=False)
    assert run_command("convert later.csv --out tidy.csv", VERSION_1_ARCHIVE) == 0
    teams = pd.read_csv("tidy.csv").groupby("subject")["team"].first()
    [corrected_subject] = teams.index[teams == "typed"]
    assert corrected_subject.startswith("s0 (") and corrected_subject != "s0 (later)"


def test_every_field_and_every_default_is_saved():
    contents = {compute_digest(content): content for content in (b"a", b"b", b"c")}
    data, roster, new_subjects = (
        Upload(f"文件 {index}", digest) for index, digest in enumerate(contents)
    )
    spec = AnalysisSpec(
        uploads=(data,),
        corrections=(Correction(CorrectionAction.MOVE_THRESHOLD, "x", "vt1", "300", ("0" * 16,)),),
        dormant_corrections=(Correction(CorrectionAction.REMOVE, "y", subject_ids=("1" * 16,)),),
        settings=Settings.parse({"only": ["a=b"], "indicators": "p,q", "epsilon": 0.15}),
        rosters=(replace(roster, batch=1),),
        removed_files=(replace(data, name="sheet"),),
        newcomers=(new_subjects,),
    )
    unset = {field.name for field in fields(spec) if not getattr(spec, field.name)}
    assert unset == {"example", "pending_corrections", "reopened"}
    stored = []
    saved, _ = unpack_archive(
        pack_archive(spec, None, contents.get), lambda content: stored.append(content)
    )
    assert asdict(saved.spec) == asdict(spec)
    assert stored[:-1] == list(contents.values())
    assert json.loads(stored[-1])["analysis"]["settings"]["window"] == 10


def test_an_example_and_an_unclusterable_analysis_are_saved(make_analysis, capsys):
    Path("panel.curvekin").write_bytes(
        Exporter(*make_analysis("panel", method="raw")).encode_saved_analysis()
    )
    assert run_command("cluster panel.curvekin --no-report --out out") == 0
    assert "same as when they were saved" in capsys.readouterr().out
    Path("stuck.curvekin").write_bytes(
        Exporter(*make_analysis(make_three_cluster_table(3), k=9)).encode_saved_analysis()
    )
    assert run_command("cluster stuck.curvekin --k 2 --no-report --out out") == 0


def write_truncated_archive():
    Path("cut.curvekin").write_bytes(VERSION_1_ARCHIVE.read_bytes()[:-200])
    return "cut.curvekin"


def write_non_zip_archive():
    Path("text.curvekin").write_text("subject,time")
    return "text.curvekin"


@pytest.mark.parametrize(
    ("write_archive", "expected_message"),
    [
        (write_truncated_archive, "damaged"),
        (write_non_zip_archive, "damaged"),
        (lambda: write_modified_archive(edit_file=lambda content: content + b"1"), "damaged"),
        (lambda: write_modified_archive(lambda manifest: manifest.pop("groups")), "damaged"),
        (lambda: write_modified_archive(lambda manifest: manifest.update(version="1")), "damaged"),
        (
            lambda: write_modified_archive(
                lambda manifest: manifest["analysis"]["settings"].update(k=-1)
            ),
            "damaged",
        ),
        (
            lambda: write_modified_archive(
                lambda manifest: manifest["analysis"]["uploads"][0].update(digest="0" * 64)
            ),
            "dam",
        ),
        (
            lambda: write_modified_archive(
                lambda manifest: manifest.update(version=99, release="7.0", analysis=0)
            ),
            "(7.0)",
        ),
        (
            lambda: write_modified_archive(
                lambda manifest: manifest["analysis"]["settings"].update(unheard_of=1)
            ),
            "newer",
        ),
    ],
)
def test_a_corrupt_or_newer_archive_prints_one_error_and_writes_nothing(
    capsys, write_archive, expected_message
):
    name = write_archive()
    assert run_command("cluster --out out", name) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert name in message
    assert expected_message in message
    assert not Path("out").exists()


def test_uncompressed_archive_size_is_limited(monkeypatch, capsys):
    monkeypatch.setattr(sources, "MAX_BYTES", VERSION_1_ARCHIVE.stat().st_size + 1)
    assert run_command("convert --out tidy.csv", VERSION_1_ARCHIVE) == 1
    assert f"{VERSION_1_ARCHIVE.name} was not read. The files are over" in capsys.readouterr().err


def test_a_failed_write_leaves_the_existing_file_intact(monkeypatch):
    def raise_disk_full(_descriptor):
        raise OSError(28, "No space left on device")

    Path("tidy.csv").write_text("earlier")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    assert run_command("convert --out tidy.csv", VERSION_1_ARCHIVE) == 1
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"tidy.csv": "earlier"}
