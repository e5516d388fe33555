"""The report in headless Chromium, served from this process, at desktop and phone width."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import biasvar as bv

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
WIDTHS = 1100, 360
INSPECTOR = """<link rel="icon" href="data:,"><script>
onload = () => document.title = JSON.stringify([...document.querySelectorAll("iframe")].map(f => {
  const page = f.contentDocument;
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    fetched: f.contentWindow.performance.getEntriesByType("resource").map(entry => entry.name),
    scripts: page.scripts.length,
    text: page.body.innerText,
  };
}));
</script>"""


@pytest.fixture(scope="module")
def visit(made, tmp_path_factory):
    """What the browser saw in each page at each width, and what it asked the server for."""
    folder, asked = tmp_path_factory.mktemp("pages"), []
    pages = {"diagnosis.html": made("diagnosis"), "fit.html": made("least squares")}
    for name, result in pages.items():
        path = bv.report(result, folder / name)
        # Without its policy, so that the page is seen to need no guard.
        path.write_bytes(re.sub(rb"<meta http-equiv.*", b"", path.read_bytes()))
    frames = [f'<iframe src="{name}" width="{w}"></iframe>' for name in pages for w in WIDTHS]
    (folder / "index.html").write_text(INSPECTOR + "".join(frames))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
        address = f"http://127.0.0.1:{server.server_port}/"
        command = [CHROMIUM, *FLAGS, profile, "--dump-dom", address]
        try:
            dom = subprocess.run(command, capture_output=True, timeout=120, check=True).stdout
        finally:
            server.shutdown()
    return json.loads(html.unescape(re.search("<title>(.*)</title>", dom.decode())[1])), asked


def test_nothing_is_fetched(visit):
    frames, asked = visit
    assert set(asked) == {"/", "/diagnosis.html", "/fit.html"}
    assert [frame["fetched"] for frame in frames] == [[]] * 4


def test_nothing_is_wider_than_the_screen(visit):
    assert [frame["overflow"] for frame in visit[0]] == [0] * 4


def test_every_figure_shows_and_a_phone_gets_its_own(visit):
    for desktop, phone in (visit[0][:2], visit[0][2:]):
        assert len(desktop["images"]) >= 3
        assert all(0 < a < b for a, b in zip(phone["images"], desktop["images"], strict=True))


def test_names_are_read_not_run(visit, table):
    for frame in visit[0]:
        assert frame["scripts"] == 0
        assert all(name in frame["text"] for name in table[0].columns)
