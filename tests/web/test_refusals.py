"""Only the person's own browser gets the page, and a note's text stays text."""

import sys
from urllib.parse import quote, urlencode

import pytest

from tests.kit.harness import append, read

PAGES = (
    "/",
    "/history",
    "/themes",
    "/engine",
    "/next-change",
    "/static/page.js",
    "/file?path=garden/garden.md",
    "/nothing",
)
ACTIONS = ("/jot", "/place", "/undo", "/tick", "/file-now", "/review", "/pause", "/resume", "/dismiss", "/open")
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>\"'><b onclick=alert(3)>{{7*7}}"


def test_nothing_is_shown_without_the_token_or_to_another_host_or_origin(harness, site):
    harness.theme(context="- the key is under the pot")
    port = site.host.partition(":")[2]
    strangers = (
        {"Cookie": None},
        {"Cookie": f"harnessd-{port}=guessed"},
        {"Host": f"example.invalid:{port}"},
        {"Host": f"127.0.0.1.example.invalid:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.invalid"},
    )
    for answer in (site.get(path, **headers) for path in PAGES for headers in strangers):
        assert answer.code == 403 and "garden" not in answer.html
    for token in ("", "guessed", "%C3%A9", site.cookie.partition("=")[2], site.csrf()):
        answer = site.get(f"/?token={token}", Cookie=None)
        assert answer.code == 403 and "set-cookie" not in answer.headers and "harnessd web" in answer.text
    assert "under the pot" in site.get("/file?path=garden/garden.md", Host=f"localhost:{port}").text


def test_nothing_is_done_but_from_the_page_itself(harness, site):
    note = harness.theme()
    before, body = harness.snapshot(), urlencode({"csrf": site.csrf(), "text": "@garden hello"})
    origins = (None, "null", "http://example.invalid", "http://127.0.0.1:1", f"https://{site.host}")
    for path in ACTIONS:
        for headers in (*({"Origin": origin} for origin in origins), {"Cookie": None}, {"Host": "example.invalid"}):
            assert site.ask("POST", path, body, **headers).code == 403
        for without_proof in ("text=hello", "csrf=guessed&text=hello"):
            assert site.ask("POST", path, without_proof).code == 403
        assert site.get(f"{path}?{body}").code == 404
    assert harness.snapshot() == before
    assert site.ask("POST", "/jot", body).code == 200 and "hello" in read(note)


def test_the_cookie_is_hidden_from_scripts_and_every_answer_has_the_policy(site):
    entrance = site.get("/?" + site.url.partition("?")[2], Cookie=None)
    assert "HttpOnly" in entrance.headers["set-cookie"] and "SameSite=strict" in entrance.headers["set-cookie"]
    for answer in (entrance, site.get("/"), site.get("/static/page.js"), site.get("/no"), site.get("/", Cookie=None)):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert answer.headers["cache-control"] == "no-store"


def every_view(harness, site, name):
    """Of a theme that has drafts: before they are filed, under review, and after."""
    path = site.theme(name)
    views = [site.get(path), site.press(path, "File now"), site.get(path), site.press(path, "Apply", leaving=[0])]
    return views + [site.get(page) for page in ("/", "/history", "/themes", path, f"/history?find={quote(MARKUP)}")]


def test_markup_in_a_note_or_a_name_stays_text(harness, site):
    name = "<img src=x onerror=alert(4)>\"'&" if sys.platform != "win32" else "'&amp;"
    links = (
        "[a](javascript:alert(5)) [b](JaVa&#83;cript:x) [c](data:text/html,x) [d](obsidian://new) <file:///etc> "
        "![e](https://example.invalid/e.png) ![f](//example.invalid/f.png) ![[//example.invalid/g.png]] "
        '[[x" onclick="y|<b>]] [[javascript:alert(6)]] ![" onerror="z](a.png) https://example.invalid/"onclick=x'
    )
    harness.engine()
    harness.theme(
        name,
        status="'<b>odd'",
        actions=f"- [ ] ⚠ {MARKUP} {links} 📅 2001-01-01",
        context=f'### {MARKUP}\n- {links}\n\n```"><b>\n{MARKUP}\n```\n\n| a |\n|--:|\n| {MARKUP} |',
        incoming=f"first {MARKUP}\n\nsecond {MARKUP}",
    )

    views = every_view(harness, site, name)

    assert all(MARKUP in view.text for view in (views[0], views[2], views[4], views[5]))
    for element in (element for view in views for element in view.elements()):
        assert element["tag"] != "b" and not any(key.startswith(("on", "style")) for key in element)
        assert element.get("src", "/static/").startswith(("/static/", "/link?"))
        assert element["tag"] != "script" or "src" in element
        assert element.get("href", "#").startswith(("/", "#", "https://")) and element.get("href", "")[:2] != "//"


def test_a_secret_is_on_no_page(harness, site):
    secret = "wifi password: Tr0ub4dor&3"
    engine = harness.engine()
    note = harness.theme(actions=f"- [ ] ⚠ change it, {secret}", context=f"- {secret}", incoming="one\n\ntwo")
    harness.write("garden/files/codes.csv", secret)
    append(note, f"\n{secret}\n")

    views = [*every_view(harness, site, "garden"), site.get("/file?path=garden/files/codes.csv")]

    assert all("[secret]" in view.text for view in (views[0], views[4], views[-1]))
    assert not any("Tr0ub4dor" in text for text in (engine.heard(), *(view.html for view in views)))


@pytest.mark.skipif(sys.platform == "win32", reason="It makes symbolic links")
def test_only_the_roots_own_files_are_served(harness, site):
    harness.configure(ignore=["diary"])
    harness.theme()
    (outside := harness.base / "outside.md").write_text("unseen")
    (harness.root / "garden/link.md").symlink_to(outside)
    (harness.root / "garden/folder").symlink_to(harness.base)
    barred = [
        "1-inbox/a.md",
        "0-dashboard/b.md",
        "9-trash/c.md",
        "garden/9-trash/d.md",
        ".git/e.md",
        ".env",
        "diary/f.md",
    ]
    for path in barred:
        harness.write(path, "unseen")
    barred += ["../outside.md", str(outside), "garden/link.md", "garden/folder/outside.md", "garden/../1-inbox/a.md"]

    for path in map(quote, [*barred, "garden", "a\0b", "x" * 5000]):
        for address in (f"/file?path={path}", f"/link?from=garden/garden.md&to={path}", f"/static/../../{path}"):
            assert "unseen" not in site.get(address).text
        assert site.get(f"/file?path={path}").code == 404
        assert site.post("/open", path=path).code == 400
    assert {site.get(f"/link?from=garden/garden.md&to={name}").code for name in "abcdef"} == {404}


def test_a_form_that_is_odd_or_too_long_is_refused_plainly(harness, site):
    harness.theme(actions="- [ ] dig")
    before, key = harness.snapshot(), site.theme("garden").rpartition("/")[2]
    answers = [
        site.ask("POST", "/jot", b"\xff\xfe"),
        site.post("/jot", text="x" * (4 << 20)),
        site.post("/jot", text=" "),
        site.post("/tick", theme=key, task="²:"),
        site.post("/tick", theme="gone", task="7"),
        site.post("/place", id="nothing", target="elsewhere"),
        site.post("/place", id="nothing"),
        site.post("/undo", id=""),
    ]
    assert {answer.code for answer in answers} == {400} and harness.snapshot() == before
    odd = "days=²&waiting=-1&page=99999999999&line=x&part=9&after=%ff&since=%00&theme=%ff%00&fate=x&find=%ff"
    for path in ("/", "/history", "/themes", f"/themes/{key}"):
        for query in (odd, *odd.split("&")):
            assert site.get(f"{path}?{quote(query, safe='=&%')}").code == 200, query
