"""Parses the command line and dispatches it. A command's libraries are imported when it runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curvekin.analyses.settings.fields import (
    AUTO,
    AssignmentListDomain,
    BooleanDomain,
    ChoiceDomain,
    HeaderListDomain,
    RangeDomain,
    Setting,
    TextDomain,
)
from curvekin.analyses.settings.schema import (
    EXPORT_SETTINGS,
    METHOD_LABELS,
    SETTING_DECLARATIONS,
    SQUAD_SETTINGS,
    Settings,
)
from curvekin.api import keywords
from curvekin.api.errors import CurvekinError
from curvekin.cli import server_commands
from curvekin.cli.flag_hints import format_with_flag_hints
from curvekin.cli.localization import HelpFormatter, detect_language, translate_argparse
from curvekin.cohort.errors import InputError
from curvekin.reporting.i18n.punctuation import join_items, join_sentences
from curvekin.reporting.i18n.translation import LANGUAGES, _, use_locale
from curvekin.server.errors import RequestRejectedError

_KEYWORDS_BY_COMMAND = {
    "convert": keywords.LOADING_KEYWORDS,
    "cluster": keywords.CLUSTERING_KEYWORDS,
    "impute": keywords.IMPUTATION_KEYWORDS,
    "squad": keywords.SCREENING_KEYWORDS,
}


def run_cli(arguments: Sequence[str]) -> int:
    """Run the command in `arguments`, and return its exit status."""
    translate_argparse()
    with use_locale(detect_language(arguments)):
        return _parse_and_dispatch(arguments)


def _parse_and_dispatch(arguments: Sequence[str]) -> int:
    args = _build_parser().parse_args(arguments)
    try:
        _dispatch_command(args)
    except CurvekinError as error:
        return _report_error(
            format_with_flag_hints(error.diagnostic) if error.diagnostic else str(error)
        )
    except InputError as error:
        return _report_error(format_with_flag_hints(error.cause))
    except RequestRejectedError as error:
        return _report_error(error.message)
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    except MemoryError:
        return _report_error(_("There is not enough memory for these data."))
    except KeyboardInterrupt:
        return 130
    return 0


def _report_error(message: str) -> int:
    print(f"curvekin: {message}", file=sys.stderr)
    return 1


def _dispatch_command(args: argparse.Namespace) -> None:
    if args.command in server_commands.COMMAND_NAMES:
        server_commands.run_command(args)
        return
    settings = {
        keyword: value
        for keyword, name in _KEYWORDS_BY_COMMAND[args.command].items()
        if (value := getattr(args, name)) is not None
    }
    # Reject an invalid value before the numerical libraries are imported.
    Settings.parse({name: getattr(args, name, None) for name in SETTING_DECLARATIONS})
    from curvekin.cli import commands

    commands.run_command(args, settings)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="curvekin",
        description=_(
            "Finds groups in physiological curves. With no command, opens the dashboard."
        ),
    )
    parser.set_defaults(host="127.0.0.1", port=None, no_browser=False, place=[], name=[])
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    server_commands.add_commands(commands)

    convert = _add_file_command(commands, "convert", _("write what was read as one tidy table"))
    _add_output_argument(convert)

    cluster = _add_file_command(commands, "cluster", _("find groups"))
    cluster.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help=_("folder to write")
    )
    cluster.add_argument(
        "--no-report", action="store_true", help=_("write only groups.csv and summary.json")
    )
    cluster.add_argument(
        "--place",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="NEW",
        help=_("place these subjects into the groups, which do not move, and write placed.csv"),
    )
    cluster.add_argument(
        "--compare",
        choices=METHOD_LABELS,
        help=_("compare the groups with this method’s at the same K, and write compared.csv"),
    )
    cluster.add_argument(
        "--name",
        action="append",
        default=[],
        metavar="GROUP=NAME",
        help=_("give a name to the group with this number, as in 1=Elite"),
    )
    for flag, text in (
        ("--put-back", _("group this subject even if it is faulty or isolated")),
        ("--set-aside", _("list this subject without a group")),
    ):
        cluster.add_argument(flag, action="append", default=[], metavar="SUBJECT", help=text)

    impute = _add_file_command(commands, "impute", _("fill the gaps"))
    _add_output_argument(impute)
    impute.add_argument(
        "--mark-filled",
        action="store_true",
        help=_("add a column that names the variables filled in each row"),
    )

    squad = _add_file_command(commands, "squad", _("measure, flag and rank exercise tests"))
    _add_output_argument(squad)
    for command_name, setting_by_keyword in _KEYWORDS_BY_COMMAND.items():
        for keyword, name in setting_by_keyword.items():
            if name not in EXPORT_SETTINGS:  # these follow --codes
                _add_setting_argument(commands.choices[command_name], keyword, name)
    for command in (parser, *commands.choices.values()):
        command.formatter_class = HelpFormatter
        command.add_argument(
            "--language",
            choices=LANGUAGES,
            help=_("the language of help, messages and reports; default: the locale’s"),
        )
    return parser


def _add_output_argument(command: argparse.ArgumentParser) -> None:
    text = _("file to write: .csv, .tsv or .xlsx")
    command.add_argument("--out", type=Path, required=True, metavar="FILE", help=text)


def _add_file_command(
    commands: argparse._SubParsersAction[argparse.ArgumentParser], name: str, help_text: str
) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=help_text, description=help_text)
    command.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help=_("file, folder, zip or saved analysis")
    )
    command.add_argument(
        "--roster",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=_("a row for each subject, which adds or corrects mass, sex, age and labels"),
    )
    command.add_argument(
        "--remove", action="append", default=[], metavar="SUBJECT", help=_("drop this subject")
    )
    command.add_argument(
        "--codes",
        type=Path,
        metavar="KEY",
        help=_("replace subjects’ names with codes, and write the key to this CSV file"),
    )
    for setting_name in EXPORT_SETTINGS:
        _add_setting_argument(command, setting_name, setting_name)
    return command


def _add_setting_argument(command: argparse.ArgumentParser, keyword: str, name: str) -> None:
    """Add the flag of the setting `name`, spelled like its API `keyword`."""
    setting, flag = SETTING_DECLARATIONS[name], "--" + keyword.replace("_", "-")
    sentences = [_(setting.help)]
    if setting.methods and name not in SQUAD_SETTINGS:
        sentences.append(_("Methods: {methods}.").format(methods=join_items(setting.methods)))
    options: dict[str, Any]
    match setting.domain:
        case BooleanDomain():
            # A saved analysis may enable the setting, so it needs a flag that disables it.
            action = "store_true" if name.startswith("no_") else argparse.BooleanOptionalAction
            options = {"action": action, "default": None}
        case AssignmentListDomain() | HeaderListDomain() as domain:
            sentences.append(_("May be repeated."))
            flag, options = domain.flag, {"action": "append", "metavar": domain.metavar}
        case _:
            default = AUTO if setting.default is None else setting.default
            sentences.append(_("Default: {value}.").format(value=default))
            options = {"metavar": _format_metavar(setting)}
    help_text = join_sentences(sentences).replace("%", "%%")
    command.add_argument(flag, dest=name, help=help_text, **options)


def _format_metavar(setting: Setting) -> str:
    match setting.domain:
        case RangeDomain(low, high):
            return f"{low}..{high}"
        case ChoiceDomain(labels):
            return "|".join(labels)
        case TextDomain(metavar):
            return metavar
    return "NAME,NAME"
