"""The analysis commands. Each checks its output path, calls the API and prints a summary."""

import argparse
from typing import Any

from curvekin.analyses.export_diagnostics import DiffersFromSaved
from curvekin.analyses.prediction.diagnostics import MassRequiredForPrediction
from curvekin.api import summaries
from curvekin.api.clustering import ClusterAnalysis, cluster_cohort
from curvekin.api.imputation import impute_cohort
from curvekin.api.loading import read_cohort
from curvekin.api.output_directory import check_output_directory
from curvekin.api.output_files import OutputWriter, WrittenFiles
from curvekin.api.screening import screen_squad
from curvekin.api.sources import collect_input_paths
from curvekin.cli.console import open_console_runtime, print_warning
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_items
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text.summary import format_subject_count


def run_command(args: argparse.Namespace, settings: dict[str, Any]) -> None:
    """Run `args.command`. `settings` holds the values of the setting flags by API keyword."""
    commands = {
        "convert": _run_convert,
        "cluster": _run_cluster,
        "impute": _run_impute,
        "squad": _run_squad,
    }
    keywords = {"roster": args.roster, "remove": args.remove, "pseudonymize": bool(args.codes)}
    written = commands[args.command](args, keywords | settings)
    _print_lines(written.omissions.format_messages())
    if written.omissions.withheld_columns or written.omissions.renamed_columns:
        print(_("To include a column as it is, add --keep-column HEADING."))
    if written.saved_path:
        template = _("Saved the analysis to {path}. It holds the original files, with any names.")
        print(template.format(path=written.saved_path))
    if args.codes:
        print(_("The key to the codes is in {path}. Keep it to yourself.").format(path=args.codes))


def _run_convert(args: argparse.Namespace, keywords: dict[str, Any]) -> WrittenFiles:
    _create_writer(args).check_table_path(args.out)
    with open_console_runtime():
        result = read_cohort(args.files, **keywords)
        written = result.write_table(args.out, key_path=args.codes)
    subjects = format_subject_count(result.cohort, len(result.cohort.subjects))
    print(_("Wrote {subjects} to {path}").format(subjects=subjects, path=args.out))
    return written


def _run_cluster(args: argparse.Namespace, keywords: dict[str, Any]) -> WrittenFiles:
    check_output_directory(
        _create_writer(args),
        args.out,
        has_report=not args.no_report,
        is_pseudonymized=bool(args.codes),
        has_prediction=bool(args.place),
        has_comparison=bool(args.compare),
    )
    with open_console_runtime():
        result = cluster_cohort(
            args.files,
            set_aside=args.set_aside,
            put_back=args.put_back,
            names=args.name,
            new_subjects=args.place,
            **keywords,
        )
        comparison = result.compare(args.compare) if args.compare else None
        written = result.write_files(
            args.out, report=not args.no_report, comparison=comparison, key_path=args.codes
        )
    _print_lines(summaries.summarize_clustering(result.clustering, result.masking_agreement))
    _print_saved_comparison(result.saved_comparison)
    _print_prediction(result)
    if comparison:
        _print_lines(summaries.summarize_comparison(comparison.partitions, comparison.method))
    file_names = join_items(path.name for path in written.paths)
    print(_("Wrote {files} to {path}").format(files=file_names, path=args.out))
    return written


def _run_impute(args: argparse.Namespace, keywords: dict[str, Any]) -> WrittenFiles:
    _create_writer(args).check_table_path(args.out)
    with open_console_runtime():
        result = impute_cohort(args.files, **keywords)
        written = result.write_table(args.out, key_path=args.codes, mark_filled=args.mark_filled)
    _print_lines(summaries.summarize_imputation(result.imputed))
    print(_("Wrote {path}").format(path=join_items(map(str, written.paths))))
    return written


def _run_squad(args: argparse.Namespace, keywords: dict[str, Any]) -> WrittenFiles:
    _create_writer(args).check_table_path(args.out)
    with open_console_runtime():
        result = screen_squad(args.files, **keywords)
        written = result.write_table(args.out, key_path=args.codes)
    _print_lines(summaries.summarize_screening(result.screening))
    _print_saved_comparison(result.saved_comparison)
    print(_("Wrote {path}").format(path=args.out))
    return written


def _create_writer(args: argparse.Namespace) -> OutputWriter:
    return OutputWriter(collect_input_paths([*args.files, *args.roster, *args.place]), args.codes)


def _print_lines(lines: list[str]) -> None:
    for line in lines:
        print(line)


def _print_saved_comparison(diagnostic: Diagnostic | None) -> None:
    if isinstance(diagnostic, DiffersFromSaved):
        print_warning(diagnostic)
    elif diagnostic:
        print(format_message(diagnostic))


def _print_prediction(result: ClusterAnalysis) -> None:
    if result.prediction is None:
        return
    _print_lines(summaries.summarize_prediction(result.prediction, result.clustering))
    reasons = result.prediction.new_subjects.rejected.values()
    if any(isinstance(reason, MassRequiredForPrediction) for reason in reasons):
        print(_("To give a body mass, add a roster with another --place."))
