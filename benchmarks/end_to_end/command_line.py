"""Measures the commands. Every measurement includes interpreter start-up."""

import io
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

from benchmarks.end_to_end.measurement import Measurement, ResultTable, measure_resources
from benchmarks.end_to_end.scenarios import SCENARIOS, InputFiles, Scenario
from curvekin.cli import parser


def measure_commands(table: ResultTable, scenario: Scenario, files: InputFiles, scale: int) -> None:
    """Add each of the scenario's commands to `table`."""

    def run_command(command_text: str, *arguments: str | Path) -> None:
        table.add(
            f"Command `{command_text}`", scale, measure_command(*command_text.split(), *arguments)
        )

    with tempfile.TemporaryDirectory() as directory:
        input_arguments = files.cohort, "--out"
        run_command("cluster", *input_arguments, directory)
        for method in scenario.methods:
            run_command(f"cluster --method {method} --no-report", *input_arguments, directory)
        for command in scenario.commands:
            run_command(command, *input_arguments, Path(directory) / "table.csv")
        if scenario.methods:
            run_command(
                f"cluster --compare {scenario.comparison_method} --place",
                files.new_subjects,
                "--out",
                directory,
                files.cohort,
            )


def measure_command(*arguments: str | Path) -> Measurement:
    """Run `curvekin` with `arguments` in a subprocess, which must succeed."""
    with measure_resources() as measurement:
        command = [sys.executable, "-m", "curvekin", *arguments]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return measurement


def compile_kernels(directory: Path) -> None:
    """Fill numba's cache, so that only the first-start measurement includes compilation."""
    for name, command in (
        ("tests", "cluster --no-report"),
        ("panel", "cluster --no-report --compare consensus"),
        ("vitals", "cluster --no-report --use-filled"),
        ("vitals", "impute --method missforest"),
        ("visits", "impute --method gp"),
    ):
        files = replace(SCENARIOS[name], subject_count=20).write_files(directory, 1)
        output_path = directory / command.split()[0]
        with redirect_stdout(None), redirect_stderr(stderr := io.StringIO()):
            exit_code = parser.run_cli(
                [*command.split(), str(files.cohort), "--out", str(output_path)]
            )
        if exit_code:
            raise RuntimeError(stderr.getvalue())
