"""Character encoding detection for file contents and zip member names."""

import codecs
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from zipfile import ZipInfo

import chardet
import numpy as np

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError

# Without a restricted candidate list, chardet misclassifies short Chinese files.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
_SAMPLE_BYTES = 200_000
_MIN_NON_ASCII_BYTES = 2_000
_DOS_END_OF_FILE = b"\x1a"

_UTF8_NAME_FLAG = 0x800
_UNICODE_PATH_VERSION = 1
_DOS_SYSTEM = 0
# DOS and Windows write the OEM code page. cp850 has the letters of cp437 at the same bytes.
_DOS_ENCODINGS = ("utf-8", "gb18030", "big5", "cp850")
_ALL_ENCODINGS = (*_DOS_ENCODINGS, "cp1252")


@dataclass(frozen=True)
class DecodedText:
    """Text and its source encoding. `utf8` has the original bytes if they are valid UTF-8."""

    text: str
    encoding: str
    utf8: bytes = b""


def decode_text(
    content: bytes, encoding: str | None = None, candidates: tuple[str, ...] = _ENCODINGS
) -> DecodedText:
    """Decode `content` as `encoding`, or else as the most likely of `candidates`."""
    content = content.rstrip(_DOS_END_OF_FILE)
    if not encoding:
        # Scan the whole file if its start has few non-ASCII bytes, since one later name can
        # determine the encoding.
        head, tail = np.split(np.frombuffer(content, np.uint8), [_SAMPLE_BYTES // 2])
        needs_full_scan = (head > 127).sum() < _MIN_NON_ASCII_BYTES and tail.max(initial=0) > 127
        length = len(content) if needs_full_scan else _SAMPLE_BYTES
        detection = chardet.detect(content, include_encodings=candidates, max_bytes=length)
        encoding = detection["encoding"]
    if encoding is None:
        raise InputError(diagnostics.NotTextFile())
    text = content.decode(encoding, "replace").removeprefix("\ufeff")
    if encoding in ("ascii", "utf-8", "utf-8-sig") and "\ufffd" not in text:
        utf8 = content.removeprefix(codecs.BOM_UTF8)
        return DecodedText(text, encoding, b"" if utf8.startswith(codecs.BOM_UTF8) else utf8)
    return DecodedText(text, encoding)


def decode_member_names(infos: list[ZipInfo]) -> list[str]:
    """Return each member's name with forward slashes. Undeclared names share one encoding."""
    names = [info.filename for info in infos]
    indices = [index for index, info in enumerate(infos) if not _has_unicode_name(info)]
    joined = "\n".join(names[index].replace("\n", " ") for index in indices)
    if not joined.isascii():
        is_dos = all(infos[index].create_system == _DOS_SYSTEM for index in indices)
        candidates = _DOS_ENCODINGS if is_dos else _ALL_ENCODINGS
        with suppress(InputError):
            decoded = decode_text(joined.encode("cp437", "replace"), candidates=candidates).text
            for index, name in zip(indices, decoded.split("\n"), strict=False):
                names[index] = name
    return [name.replace("\\", "/") for name in names]


def _has_unicode_name(info: ZipInfo) -> bool:
    """Return whether `zipfile` decoded `info.filename` as UTF-8, and not as cp437.

    It applies a Unicode Path field (0x7075) without setting the UTF-8 flag, provided that the
    field's data start with its version and the CRC-32 of the header's name.
    """
    if info.flag_bits & _UTF8_NAME_FLAG:
        return True
    checksum = zlib.crc32(info.orig_filename.encode("cp437"))
    return struct.pack("<BL", _UNICODE_PATH_VERSION, checksum) in info.extra
