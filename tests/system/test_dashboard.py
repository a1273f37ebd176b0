"""The dashboard in a browser, and `sluice top` in a terminal, against a live cluster."""

import functools
import http.server
import os
import pty
import threading

import pytest
from browser import Browser
from harness import UNTIL_GO, eventually, needs_root
from selenium.webdriver.common.keys import Keys
from webclient import SLURM, Web

NAME = "<script>document.title='run'</script>"
COMMENT = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with Browser() as made:
        yield made


@pytest.fixture
def site(cluster, browser):
    """The user called nobody is signed in. Their job 1 has ended, 2 runs, 3 waits, and root has sixty that are held."""
    cluster.up("NodeName=n[1-3] CPUs=2 RealMemory=1000 Gres=gpu:a40:2\nAccountingStorageTRES=gres/gpu\n")
    cluster.run("sacctmgr", "-i", "add", "account", "lab", "GrpTRESMins=billing=6000")
    cluster.run("sacctmgr", "-i", "add", "user", "nobody", "account=lab")
    cluster.submit("srun sleep 1.1", "--wait", "-J", "done", "-t", "5", user="nobody")
    cluster.submit(UNTIL_GO, "-J", NAME, "--comment", COMMENT, "--gres=gpu:2", "-w", "n1", "-t", "5", user="nobody")
    cluster.submit("true", "-J", "waits", "--gres=gpu:1", "-w", "n1", user="nobody")
    for _ in range(60):
        cluster.submit("true", "--hold", "-J", "roots")
    cluster.run("scontrol", "create", "reservation", "ReservationName=repairs", "Users=root", "Nodes=n3", "Flags=MAINT",
                "StartTime=now+1day", "Duration=60")
    browser.resize(1360, 900)
    browser.get(cluster.run("sluice", "dashboard", user="nobody").strip())
    browser.shows("nobody", "Free GPUs")
    browser.problems()
    yield cluster
    browser.get("about:blank")


@needs_root
def test_every_page_shows_the_cluster_and_follows_it(site, browser):
    assert "token" not in browser.current_url
    browser.shows("4 of 6 free", "repairs", "maintenance", "1 mixed", "2 idle", "live")
    site.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=<b>fan</b>")
    browser.shows("1 drained", "<b>fan</b>", "2 of 6 free")

    browser.press("Queue")
    browser.shows("My jobs", NAME, "Resources")
    assert browser.texts("h2") == ["My jobs", "Mine that ended lately", "All jobs"]
    assert len(browser.texts("section:last-child tbody tr")) == 50
    browser.press("Next")
    eventually(lambda: len(browser.texts("tbody tr")) == 12)
    browser.press("Clear")
    browser.press("2")
    browser.shows(NAME, COMMENT, "Timeline", "batch")
    assert browser.title == "Job 2 · cluster" and browser.texts("main script, main img") == []

    browser.back()
    browser.press("3")
    browser.shows("Why it waits", site.run("sluice", "why", 3).splitlines()[0])
    browser.press("Hold")
    eventually(lambda: site.job(3)["Reason"] == "JobHeldUser")
    browser.press("Release")
    browser.shows("Hold")
    browser.press("Cancel job")
    browser.switch_to.alert.accept()
    browser.shows("cancelled", "How it ended")

    browser.back()
    browser.press("1")
    browser.shows("Efficiency", "Time limit", "Next time it could ask for", "sleep")
    browser.press("lab")
    browser.shows("All accounts / lab", "Shares against usage", "The tallest column", "hours left", "of 100")
    assert browser.texts("tbody tr")[0].split()[:3] == ["nobody", "100%", "100%"]

    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert loaded and all(url.startswith(Web(site).url + "/") for url in loaded)
    assert browser.problems() == []


@needs_root
def test_it_works_from_the_keyboard_on_a_phone_and_in_the_dark(site, browser):
    browser.type("2")
    browser.shows("My jobs")
    browser.type(Keys.TAB, Keys.TAB, "root", Keys.ENTER)
    browser.shows("Jobs of root")
    browser.type(Keys.ESCAPE, "/", "4", Keys.ENTER)
    browser.shows("roots", "Release")
    browser.type(Keys.TAB)
    site.run("scontrol", "update", "JobId=4", "Comment=news")
    browser.shows("news")
    browser.type(Keys.ENTER)  # The place has been kept through the update. The job is another user's.
    assert "another user" in eventually(browser.alert_text)

    browser.resize(390, 800)
    for page, text in [("", "Free GPUs"), ("queue", "All jobs"), ("job/2", "Timeline"), ("accounts", "Budgets")]:
        browser.execute_script(f"location.hash = '#/{page}'")
        browser.shows(text)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390, page

    def background():
        return browser.execute_script("return getComputedStyle(document.body).backgroundColor")

    light = background()
    dark = {"name": "prefers-color-scheme", "value": "dark"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [dark]})
    assert background() != light
    browser.press("◐")
    assert background() == light
    browser.press("nobody · Sign out")
    browser.refresh()
    browser.shows("sluice dashboard")


@needs_root
def test_another_sites_page_cannot_act_for_the_user(site, browser):
    url = Web(site).url
    (site.work / "index.html").write_text(f'<iframe src="{url}/#/job/3"></iframe>')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.work)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            browser.get(f"http://127.0.0.1:{other.server_port}/")
            browser.execute_async_script(f"""
                const done = arguments[0], job = '{url}{SLURM}/job/3';
                Promise.allSettled([fetch(job, {{method: 'DELETE', credentials: 'include'}}),
                    fetch(job, {{method: 'POST', mode: 'no-cors', credentials: 'include', body: '{{"hold": true}}'}})
                ]).then(() => done())""")
            assert any("frame-ancestors" in problem for problem in browser.problems())
        finally:
            other.shutdown()
    assert site.job(3)["Reason"] == "Resources"


def test_top_follows_the_cluster_until_q(cluster):
    cluster.up()
    ours, theirs = pty.openpty()
    top = cluster.start("sluice", "top", "-d", "1", stdin=theirs, stdout=theirs)
    eventually(lambda: b"0 waiting" in os.read(ours, 65536))
    cluster.submit("true", "--hold")
    eventually(lambda: b"1 waiting" in os.read(ours, 65536))
    os.write(ours, b"q")
    assert top.wait() == 0
