"""The report in real Chromium. A page of the test's own frames it, and measures what is drawn."""

import html
import json
import os
import re
import subprocess

from runner.record.judgement import Strength
from runner.review.report import report_page
from tests.review.runs import FIX, HOSTILE, Play, judged, make_run

PROBE = """<!doctype html>
<iframe id=light src=long.html style="width: 1100px; color-scheme: light"></iframe>
<iframe id=dark src=long.html style="width: 360px; color-scheme: dark"></iframe>
<iframe id=hostile src=hostile.html style="width: 360px"></iframe>
<script>
onload = async () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    const turns = () => all(".turn").filter(turn => turn.checkVisibility()).length;
    const found = seen[frame.id] = {flagged: turns(), verdict: page.querySelector("#verdict").innerText};
    page.querySelector("#only").click();
    found.turns = turns();
    all(".strip a").at(-1).click();
    await new Promise(done => setTimeout(done, 100));
    found.opened = all(".turn[open] b").map(number => number.innerText);
    all("details").forEach(details => details.open = true);
    const target = page.querySelector(all(".reasons a")[0].getAttribute("href"));
    Object.assign(found, {
      marked: target.innerText + target.nextElementSibling.innerText,
      colours: new Set(all("#diff .diff td span").map(span => getComputedStyle(span).color)).size,
      background: getComputedStyle(page.body).backgroundColor.match(/\\d+/g).map(Number),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      active: all("script, img, iframe, [onerror], a:not([href^='#'])[href]").length,
      fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
      title: page.querySelector("h1").textContent,
    });
  }
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


def test_the_report_in_a_browser(repo, hostile_run, tmp_path):
    plays = [Play(f"look({number})", "x" * 300, failed=number == 150) for number in range(1, 300)]
    last = Play(files=FIX, judgement=judged("review", "a new suppression", path="shop.py", line=2))
    long = make_run(repo, *plays, last, strength=Strength(untested={"shop.py": (2,)}))
    pages = {"long": report_page(long), "hostile": report_page(hostile_run), "probe": PROBE}
    for name, page in pages.items():
        (tmp_path / f"{name}.html").write_text(page, encoding="utf-8")
    command = [
        *("chromium", "--headless", "--disable-gpu", "--disable-background-networking"),
        *("--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It refuses to start as root otherwise.
        *("--virtual-time-budget=5000", "--dump-dom", (tmp_path / "probe.html").as_uri()),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    light, dark, hostile = json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1])).values()

    assert (light["verdict"], light["flagged"], light["turns"], light["opened"]) == (
        "REVIEW",
        2,
        300,
        ["300"],
    )
    for words in ("line_2 = 'fixed'", "untested", "a new suppression"):
        assert words in light["marked"]
    assert light["colours"] >= 2
    assert min(light["background"]) > 200 > 50 > max(dark["background"])
    assert hostile["title"].startswith(HOSTILE.partition(" \x1b")[0] + r" \x1b]0;pwned\x07")
    for page in (light, dark, hostile):
        assert (page["overflow"], page["active"], page["fetched"]) == (0, 0, 0)
