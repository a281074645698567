"""Layout that all pages share: the shell, the Export menu and the login page."""
