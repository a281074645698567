"""The commands that start a server: `serve`, `scheduler` and `worker`."""

import argparse

from curvekin.reporting.i18n.punctuation import append_parenthetical
from curvekin.reporting.i18n.translation import _
from curvekin.server.config import SERVER_OPTIONS, ServerConfig, format_option_flag

COMMAND_NAMES = (None, "serve", "scheduler", "worker")


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    """Add the `serve`, `scheduler` and `worker` subparsers to `commands`."""
    serve = commands.add_parser(
        "serve",
        help=_("run the dashboard"),
        epilog=_(
            "Each hosting option is also a variable, such as CURVEKIN_IDLE_HOURS. "
            "CURVEKIN_ACCESS_CODE, CURVEKIN_REDIS and CURVEKIN_DASK are variables only."
        ),
    )
    serve.add_argument("--host", default="127.0.0.1", help=_("default: this machine only"))
    serve.add_argument("--port", type=_parse_port, help=_("default: 8050, or a free one"))
    serve.add_argument("--no-browser", action="store_true", help=_("do not open a browser"))
    hosting_group = serve.add_argument_group(_("hosting"))
    for name, option in SERVER_OPTIONS.items():
        help_text = _(option.help)
        if option.shared_default:
            help_text = append_parenthetical(
                help_text, _("shared: {value}").format(value=option.shared_default)
            )
        if option.metavar:
            hosting_group.add_argument(
                format_option_flag(name), metavar=option.metavar, help=help_text
            )
        else:
            hosting_group.add_argument(
                format_option_flag(name), action="store_true", help=help_text
            )

    scheduler = commands.add_parser("scheduler", help=_("run a Dask scheduler"))
    scheduler.add_argument("--host", default="127.0.0.1", help=_("default: this machine only"))
    scheduler.add_argument("--port", type=_parse_port, help=_("default: 8786"))

    worker = commands.add_parser("worker", help=_("run Dask workers for a scheduler"))
    worker.add_argument(
        "scheduler",
        nargs="?",
        metavar="HOST:PORT",
        help=_("default: CURVEKIN_DASK, or this machine"),
    )
    worker.add_argument(
        "--processes", type=_parse_positive_int, help=_("default: one for each core")
    )


def run_command(args: argparse.Namespace) -> None:
    """Run the server that `args.command` names until it is interrupted. None means `serve`."""
    config = ServerConfig.load(vars(args))
    if args.command in (None, "serve"):
        from curvekin import app

        app.run_server(
            config, args.host, args.port, open_browser=not (args.no_browser or config.hosts)
        )
        return
    from curvekin.server.optional_backends import require_extra

    with require_extra("dask"):
        from curvekin.server.dask_backend.nodes import run_scheduler, run_workers
    if args.command == "scheduler":
        run_scheduler(args.host, args.port)
    else:
        run_workers(args.scheduler or config.dask or "127.0.0.1", args.processes)


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise argparse.ArgumentTypeError(_("a port is a number from 0 to 65535"))
    return int(text)


def _parse_positive_int(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(_("a count is a whole number from 1"))
    return int(text)
