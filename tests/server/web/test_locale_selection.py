"""Selection of each request's locale."""

import re

import pytest

from curvekin.reporting.i18n.translation import get_language_tag
from curvekin.server.web import routes
from tests.support.synthetic_data import make_three_cluster_table


@pytest.mark.parametrize(
    ("accept_language", "cookie_language", "expected_tag"),
    [
        ("zh-CN,en;q=0.9", "", "zh-Hans"),
        ("en;q=0.5,zh-TW", "", "zh-Hans"),
        ("de,en-GB;q=0.9,zh;q=0.8", "", "en"),
        ("zh;q=0", "", "en"),
        ("", "", "en"),
        ("zh-CN", "en", "en"),
        ("en", "zh", "zh-Hans"),
        ("zh", "damaged", "zh-Hans"),
    ],
)
def test_the_cookie_overrides_accept_language(tab, accept_language, cookie_language, expected_tag):
    tab.client.set_cookie("curvekin_language", cookie_language)
    page = tab.client.get("/", headers={"Accept-Language": accept_language}).text
    assert re.findall('<html lang="(.*?)"', page) == [expected_tag]
    assert get_language_tag() == "en"


def test_jobs_uploads_and_cached_results_use_the_locale_of_the_request(tab, monkeypatch):
    uploads = tab.store_upload(make_three_cluster_table(12).to_csv(index=False).encode())
    tab.client.set_cookie("curvekin_language", "zh")
    assert "各组曲线" in tab.fetch_page_text(uploads)
    assert tab.request_view(uploads, language="en")["language"] == "zh-Hans"
    assert "localeUpdates" not in tab.request_view(uploads, language="zh-Hans")
    monkeypatch.setattr(routes, "MAX_FILES", 0)
    assert tab.post_upload(b"a").json["error"] == "文件数超过了0个的上限。"

    tab.client.set_cookie("curvekin_language", "en")
    assert "Group curves" in tab.fetch_page_text(uploads)
