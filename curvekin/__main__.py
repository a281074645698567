"""Entry point of `curvekin` and `python -m curvekin`, which applies the process-wide settings."""

import atexit
import gc
import io
import sys


def main() -> None:
    """Run the command line on `sys.argv` and exit with its status."""
    # Imported libraries' objects are never freed. Repeated garbage collection during import, and
    # once more at exit, would take a quarter of a short command's run time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The console's encoding may lack ε, or the characters of a subject's name.
        sys.stdout.reconfigure(errors="replace")
    from curvekin.cli.parser import run_cli

    sys.exit(run_cli(sys.argv[1:]))


if __name__ == "__main__":
    main()
