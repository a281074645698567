"""Times every feature through the page and the command line, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.end_to_end import command_line, page
from benchmarks.end_to_end.measurement import ResultTable
from benchmarks.end_to_end.scenarios import SCENARIOS
from tests.support.dashboard import launch_chromium

PARTS = "start", *SCENARIOS


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.end_to_end", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--through", choices=("page", "commands"), help="default: both")
    args = parser.parse_args()
    with launch_chromium() as browser, tempfile.TemporaryDirectory() as directory:
        command_line.compile_kernels(Path(directory))
        for part in args.part:
            if part == "start":
                table = ResultTable("Start", [1])
                if args.through != "page":
                    table.add("`curvekin --help`", 1, command_line.measure_command("--help"))
                if args.through != "commands":
                    page.measure_startup(browser, table)
            else:
                table = ResultTable(f"{SCENARIOS[part].subject_count:,} {part}", args.scale)
                for scale in args.scale:
                    files = SCENARIOS[part].write_files(Path(directory), scale)
                    if args.through != "commands":
                        page.measure_scenario(browser, table, SCENARIOS[part], files, scale)
                    if args.through != "page":
                        command_line.measure_commands(table, SCENARIOS[part], files, scale)
            print(table.to_markdown(), flush=True)


if __name__ == "__main__":
    main()
