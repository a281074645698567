"""Mutual TLS between the Dask scheduler, workers and clients, with one shared key.

Access to a Dask cluster allows running code on it and reading its data. So TLS is also required on
loopback, where other local users could connect.
"""

import os
import re
from pathlib import Path

import platformdirs
from distributed import Security

from curvekin.cohort.errors import N_
from curvekin.server.errors import RequestRejectedError
from curvekin.server.secret_files import load_or_create_secret

DEFAULT_SCHEDULER_PORT = 8786
_ROLES = ("client", "scheduler", "worker")


def get_key_path() -> Path:
    """Return `CURVEKIN_DASK_KEY`, or else the path in the user's configuration directory."""
    default_path = Path(platformdirs.user_config_dir("curvekin", False)) / "dask.pem"
    return Path(os.environ.get("CURVEKIN_DASK_KEY") or default_path)


def ensure_key() -> None:
    """Generate a self-signed certificate and private key, unless the key file exists."""

    def generate_key() -> str:
        security = Security.temporary()
        return f"{security.tls_ca_file}{security.tls_client_key}"

    load_or_create_secret(get_key_path(), generate_key)


def load_security() -> Security:
    """Return the TLS configuration that uses the key file for every role."""
    if not (path := get_key_path()).is_file():
        raise RequestRejectedError(
            N_("There is no key at {path}. `curvekin scheduler` makes one, to be copied here."),
            {"path": str(path)},
        )
    files = {f"tls_{role}_cert": str(path) for role in _ROLES}
    return Security(require_encryption=True, tls_ca_file=str(path), **files)


def to_tls_address(address: str) -> str:
    """Convert `host`, `host:port` or `scheme://host:port` to `tls://host:port`."""
    host_port = address.rpartition("://")[2]
    return (
        f"tls://{host_port}"
        if re.search(r":\d+$", host_port)
        else f"tls://{host_port}:{DEFAULT_SCHEDULER_PORT}"
    )
