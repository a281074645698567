"""Detection of the `cluster` command's output files, so that they are not read as input."""

import json
from pathlib import PurePosixPath

from curvekin.cohort.io.sources import SourceFile

SUMMARY_FILE_NAME = "summary.json"


def parse_output_names(summary: bytes) -> set[str]:
    """Return the file names listed in a `summary.json`, or none if Curvekin did not write it."""
    try:
        document = json.loads(summary)
        return (
            {*map(str, document["files"]), SUMMARY_FILE_NAME} if "structure" in document else set()
        )
    except ValueError, LookupError, TypeError, RecursionError:
        return set()


def find_output_files(files: list[SourceFile]) -> set[str]:
    """Return the paths of the output files listed by any summary in `files`."""
    return {
        str(path.parent / name)
        for file in files
        if (path := PurePosixPath(file.name)).name == SUMMARY_FILE_NAME
        and isinstance(file.content, bytes)
        for name in parse_output_names(file.content)
    }
