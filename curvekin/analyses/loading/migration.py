"""Maps the zip member names that format version 1 stored to the names that are read now."""

# Version 1 tried these on DOS code page names. On Python 3.15 it also replaced Chinese with `?`.
_VERSION_1_ENCODINGS = ("cp1252", "gb18030", "big5")


def list_version_1_spellings(name: str) -> set[str]:
    """Return the misdecoded forms under which format version 1 can have stored `name`.

    >>> "J”rg" in list_version_1_spellings("Jörg"), "??" in list_version_1_spellings("张三")
    (True, True)
    """
    if name.isascii():
        return set()
    encoded = name.encode("cp850", "replace")
    return {encoded.decode(encoding, "replace") for encoding in _VERSION_1_ENCODINGS}
