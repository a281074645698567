"""The command line: argument parsing, terminal output and thin calls to `curvekin.api`."""
