"""Server configuration. Each option is both a flag of `serve` and an environment variable."""

import ipaddress
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import platformdirs

from curvekin.cohort.errors import N_
from curvekin.server.errors import RequestRejectedError

MEGABYTE = 1_000_000
_MIN_ACCESS_CODE_LENGTH = 8
_PREFIX_PATTERN = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_HOST_NAME_PATTERN = re.compile(r"[a-z0-9_.-]+")

type IPNetwork = ipaddress.IPv4Network | ipaddress.IPv6Network


def _split_entries(text: str) -> list[str]:
    return [entry for part in text.split(",") if (entry := part.strip(" []").lower())]


def _parse_hosts(text: str) -> tuple[str, ...]:
    return tuple(
        name if _HOST_NAME_PATTERN.fullmatch(name) else str(ipaddress.ip_address(name))
        for name in _split_entries(text)
    )


def _parse_networks(text: str) -> tuple[IPNetwork, ...]:
    return tuple(map(ipaddress.ip_network, _split_entries(text)))


def _parse_prefix(text: str) -> str:
    if not _PREFIX_PATTERN.fullmatch(prefix := f"/{text.strip('/')}".rstrip("/")):
        raise ValueError(f"prefix must match {_PREFIX_PATTERN.pattern}, got {text!r}")
    return prefix


def _parse_positive_float(text: str) -> float:
    if not 0 < float(text) < 1e9:
        raise ValueError(f"value must be > 0 and < 1e9, got {text!r}")
    return float(text)


def _parse_positive_int(text: str) -> int:
    return int(_parse_positive_float(str(int(text))))


def _parse_bool(text: str) -> bool:
    return bool(("0", "1", "false", "true", "no", "yes").index(text.lower()) % 2)


@dataclass(frozen=True)
class ServerOption:
    """Declaration of one option.

    `metavar` is empty for a boolean flag. `shared_default`, if set, is the default in shared mode.
    """

    help: str
    metavar: str
    parse: Callable[[str], object]
    shared_default: Any = None


def _define_option(
    default: object,
    help_text: str,
    metavar: str,
    parse: Callable[[str], object],
    shared_default: object = None,
) -> Any:
    return field(
        default=default,
        metadata={"option": ServerOption(help_text, metavar, parse, shared_default)},
    )


def _define_limit(default: float, shared_default: float, help_text: str) -> Any:
    return _define_option(
        default, help_text, "NUMBER", _parse_positive_float, shared_default=shared_default
    )


@dataclass(frozen=True)
class ServerConfig:
    """Server options, with the defaults of personal mode. Setting `hosts` selects shared mode."""

    data: Path = _define_option(None, N_("the folder for uploads and results"), "DIR", Path)  # noqa: RUF009
    hosts: tuple[str, ...] = _define_option(
        (), N_("share the server under these names or addresses"), "NAME,NAME", _parse_hosts
    )
    open_demo: bool = _define_option(False, N_("ask visitors for no access code"), "", _parse_bool)
    proxy: tuple[IPNetwork, ...] = _define_option(
        (), N_("the addresses or networks that your proxy connects from"), "IP,IP", _parse_networks
    )
    prefix: str = _define_option("", N_("serve under this path"), "/PATH", _parse_prefix)
    idle_hours: float = _define_limit(90 * 24, 24, N_("delete data that are unused for this long"))
    upload_mb: float = _define_limit(math.inf, 100, N_("the uploads that one visitor may keep"))
    results_mb: float = _define_limit(2_000, 500, N_("the results that are kept for one visitor"))
    total_disk_mb: float = _define_limit(
        math.inf, 20_000, N_("uploads and results of all visitors")
    )
    memory_mb: float = _define_limit(math.inf, 2_000, N_("the memory for one visitor’s work"))
    total_memory_mb: float = _define_limit(math.inf, 4_000, N_("the memory for all work"))
    jobs: int = _define_option(
        8, N_("one visitor’s jobs at once"), "COUNT", _parse_positive_int, shared_default=3
    )
    total_jobs: int = _define_option(32, N_("all jobs at once"), "COUNT", _parse_positive_int)
    job_minutes: float = _define_limit(math.inf, 10, N_("stop a job after this long"))
    # These have no flags, because a command line is visible to every user of the machine.
    access_code: str = field(default="", repr=False)
    redis: str = field(default="", repr=False)
    dask: str = ""

    @classmethod
    def load(cls, flags: Mapping[str, object] | None = None) -> ServerConfig:
        """Parse and validate each option from `flags`, or else from its `CURVEKIN_*` variable."""
        values: dict[str, Any] = {"data": Path(platformdirs.user_data_dir("curvekin", False))}
        for name, option in SERVER_OPTIONS.items():
            if text := str((flags or {}).get(name) or _get_environment_value(name)):
                try:
                    values[name] = option.parse(text)
                except ValueError:
                    raise RequestRejectedError(
                        N_("“{value}” does not suit {flag}."),
                        {
                            "value": text,
                            "flag": f"{format_option_flag(name)} {option.metavar}".strip(),
                        },
                    ) from None
        values |= {name: _get_environment_value(name) for name in ("access_code", "redis", "dask")}
        config = cls(**values)
        config._validate()
        shared_defaults = {
            name: option.shared_default
            for name, option in SERVER_OPTIONS.items()
            if option.shared_default
        }
        return replace(config, **(shared_defaults | values)) if config.is_shared else config

    def _validate(self) -> None:
        if not self.is_shared and (self.proxy or self.open_demo or self.access_code):
            raise RequestRejectedError(HOSTS_REQUIRED_MESSAGE)
        if self.access_code and self.open_demo:
            raise RequestRejectedError(N_("Choose an access code or an open demo, not both."))
        if self.access_code and len(self.access_code) < _MIN_ACCESS_CODE_LENGTH:
            template = N_("An access code needs at least {count} characters.")
            raise RequestRejectedError(template, {"count": _MIN_ACCESS_CODE_LENGTH})

    @property
    def is_shared(self) -> bool:
        return bool(self.hosts)

    @property
    def needs_access_code(self) -> bool:
        return self.is_shared and not self.open_demo

    @property
    def idle_timeout_seconds(self) -> float:
        return self.idle_hours * 3600

    @property
    def session_memory_mb(self) -> float:
        """The memory limit of one session, which the total also caps."""
        return min(self.memory_mb, self.total_memory_mb)

    @property
    def root(self) -> Path:
        """The storage root. Shared mode has its own, so its short expiry spares personal data."""
        return self.data / "shared" if self.is_shared else self.data


SERVER_OPTIONS: dict[str, ServerOption] = {
    config_field.name: config_field.metadata["option"]
    for config_field in fields(ServerConfig)
    if config_field.metadata
}
HOSTS_REQUIRED_MESSAGE = N_(
    "To serve other machines, list the names that visitors will type, with --hosts or "
    "CURVEKIN_HOSTS."
)


def format_option_flag(name: str) -> str:
    """Return the command-line flag of the option `name`."""
    return "--" + name.replace("_", "-")


def format_url_host(host: str) -> str:
    """Return `host` as a URL contains it, with brackets around an IPv6 address."""
    return f"[{host}]" if ":" in host else host


def _get_environment_value(name: str) -> str:
    return os.environ.get(f"CURVEKIN_{name.upper()}", "").strip()
