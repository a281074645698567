"""Character encoding detection."""

import pytest

from curvekin.cohort.io.encoding import decode_text

CHINESE = "编号,时间,心率,体温\n张三,1,60,36.5\n李四,1,70,37\n"
GERMAN = "Proband;Zeit;Größe;Temperatur (°C)\nJörg Müller;1;180;36,5\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CHINESE, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk")),
        ("編號,時間,心率,體溫\n張三,1,60,36.5\n李四,1,70,37\n", "big5"),
        (GERMAN, "cp1252"),
    ],
)
def test_common_encodings_are_detected(text, encoding):
    assert decode_text(text.encode(encoding)).text == text


def test_non_ascii_text_beyond_the_sample_is_detected():
    text = "a,1,60\n" * 40_000 + CHINESE
    assert decode_text(text.encode()).text[-20:] == text[-20:]


def test_explicit_encoding_overrides_detection():
    assert decode_text("é".encode(), "cp1252").text == "Ã©"
