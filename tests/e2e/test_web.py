"""The live map, in headless Chromium."""
import http.client
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from harness import FAUXFAB, as_stranger, eventually, require_tools
from programs import serve_on

RED, YELLOW = (255, 107, 107), (255, 224, 102)


@pytest.fixture(scope="module")
def browser():
    require_tools("chromedriver")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    # Chromium does not start as root with its sandbox.
    for argument in ("--headless", *["--no-sandbox"] * (os.geteuid() == 0),
                     "--disable-dev-shm-usage", "--window-size=1400,900",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


def serve(fabric):
    fabric.children.append(subprocess.Popen([FAUXFAB, "web", "--port=0", "--name", fabric.name],
                                            stdout=subprocess.PIPE, text=True))
    return fabric.children[-1].stdout.readline().strip()


class Page:
    def __init__(self, browser, fabric):
        self.browser = browser
        browser.get("about:blank")
        browser.get_log("browser")
        browser.get(serve(fabric))
        self.shows("#figures", "links Active")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def shows(self, selector, text):
        eventually(lambda: text in self.find(selector).text)

    def has_colour(self, colour):
        return self.browser.execute_script("""
            const map = document.getElementById('map'), [r, g, b] = arguments;
            const {data} = map.getContext('2d').getImageData(0, 0, map.width, map.height);
            return data.some((red, i) => !(i % 4) && red == r && data[i + 1] == g &&
                                         data[i + 2] == b);""", *colour)

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]


def test_it_follows_the_fabric(browser, up):
    fabric = up("fattree:16,radix=8")
    page = Page(browser, fabric)
    assert not page.has_colour(RED) and not page.has_colour(YELLOW)
    fabric.send("host1", "host9")
    fabric.cli("link down host16")
    eventually(lambda: page.has_colour(RED) and page.has_colour(YELLOW))
    page.shows("#problems", "leaf4:4 is pulled")
    page.shows("#events", "link down host16")

    page.shows("#flows", "host1 → host9")
    page.find("#flows li").click()
    page.shows("#hops", "leaf3:1 → host9 mlx5_0:1")
    page.find("[data-mode=waiting]").click()
    eventually(lambda: not page.has_colour(YELLOW))

    page.find("#search").send_keys("HOST1\n")
    page.shows("#port-name", "Port 1 to leaf1:1")
    points = eventually(lambda: browser.execute_script(
        "return Chart.getChart('data-plot').data.datasets[0].data"))
    assert points[-1]["y"] == pytest.approx(200e9, rel=0.01)
    fabric.cli("link connect host1 leaf4:4")
    page.shows("#port-name", "Port 1 to leaf4:4")
    assert page.errors() == []
    fabric.cli("down")
    page.shows("#banner", "does not answer")


def test_connections_of_programs(browser, up):
    fabric = up("fattree:16,radix=8")
    page = Page(browser, fabric)
    serve_on(fabric, "host9", "rping -s")
    fabric.start("rping -c -a 198.19.0.9", "host1")
    page.shows("#connections", "host1 mlx5_0:1 ↔ host9 mlx5_0:1")
    page.find("#connections li").click()
    page.shows("#hops", "leaf3:1 → host9 mlx5_0:1")
    fabric.cli("link down host9")
    page.shows("#connections", "rping, blocked")
    assert page.errors() == []


@pytest.mark.parametrize("topology", ["pair", "torus:4x4x4", "fattree:5000"])
def test_other_shapes(browser, up, topology):
    fabric = up(topology)
    fabric.cli("link down host2")
    page = Page(browser, fabric)
    page.find("#search").send_keys("host2\n")
    page.shows("#port-state", "DOWN")
    eventually(lambda: page.has_colour(RED))
    assert page.errors() == []


def test_descriptions_are_text(browser, up, tmp_path):
    markup = "<img id=evil src=x onerror=alert(1)>&amp;"
    (tmp_path / "net").write_text(f'Switch 4 "s" # "{markup}"\n[1] "h"[1]\nCa 1 "h"\n')
    fabric = up("net")
    fabric.cli("link down h")
    page = Page(browser, fabric)
    page.find("#search").send_keys("evil\n")
    for selector in ("#problems", "#events", "#node-name"):
        page.shows(selector, markup)
    assert not browser.find_elements("css selector", "#evil")


def test_it_only_looks_and_only_for_its_own_name(up):
    fabric = up("star:2")
    address = urlsplit(serve(fabric))

    def status(path, host=address.netloc, method="GET"):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, headers={"Host": host})
        return connection.getresponse().status

    assert address.hostname == "127.0.0.1"
    assert status("/api/status") == status("/api/clock?_=1") == status("/", "localhost:9") == 200
    assert status("/", "example.org") == status("/api/status", "localhost.example.org") == 403
    assert status("/api/link%20down?port=host1") == status("/api/clients") == 403
    assert status("/../web/index.html") == status("/nothing.js") == 404
    assert status("/api/port?node=99&port=1") == 400 and status("/", method="POST") >= 400
    fabric.cli("down")
    assert fabric.children[-1].wait(20) == 0


ASK = """import sys, http.client
connection = http.client.HTTPConnection(sys.argv[1])
for path in ("/", "/api/status", "/api/map"):
    connection.request("GET", path, headers={"Host": "localhost"})
    with connection.getresponse() as response:
        print(response.status, b"leaf" in response.read())
"""


@pytest.mark.parametrize("address", ["127.0.0.1", "[::ffff:127.0.0.1]"])
def test_only_its_own_user_may_look(up, address):
    port = urlsplit(serve(up("fattree:16,radix=8"))).port

    def ask(*prefix):
        return subprocess.check_output([*prefix, sys.executable, "-c", ASK, f"{address}:{port}"],
                                       text=True, cwd="/").splitlines()

    assert [line[:3] for line in ask()] == ["200"] * 3 and ask()[2] == "200 True"
    assert ask(*as_stranger()) == ["403 False"] * 3
