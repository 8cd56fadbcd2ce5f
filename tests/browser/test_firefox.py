"""The player and an ablation in Firefox, driven by the WebDriver BiDi that it speaks itself."""

import json
import shutil
import subprocess
import time

import pytest
from websocket import create_connection

pytestmark = pytest.mark.browser

ENTER, RIGHT = "\ue007", "\ue014"  # WebDriver's codes for these keys


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def read(self, selector, what):
        script = f"document.querySelector({json.dumps(selector)}).{what}"
        where = {"target": {"context": self.context}, "awaitPromise": False}
        return self.send("script.evaluate", expression=script, **where)["result"].get("value")

    def press(self, selector, key):
        self.read(selector, "focus()")
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self.send("input.performActions", context=self.context, actions=[keyboard])

    def wait_until(self, selector, what):
        deadline = time.monotonic() + 60
        while not self.read(selector, what):
            assert time.monotonic() < deadline, f"{selector}: {what} never came true"
            time.sleep(0.1)


@pytest.fixture
def tab(tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not firefox:
        pytest.skip("Firefox is not installed, so its test was skipped.")
    options = ["--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen([firefox, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            socket = create_connection(f"{address}/session", timeout=120, suppress_origin=True)
            yield Tab(socket)
            socket.close()
        finally:
            process.terminate()


def test_the_player_and_an_ablation_work_in_firefox(tab, site):
    page = site / "notebooks/mechanisms/gaussian_leader.html"
    tab.send("browsingContext.navigate", context=tab.context, url=page.as_uri(), wait="complete")

    animation = ".explore:has(button)"
    tab.press(f"{animation} button", ENTER)
    tab.wait_until(f"{animation} input", "value >= 2")
    tab.wait_until(f"{animation} img", "src.startsWith('data:image/svg')")
    tab.wait_until(f"{animation} img", "naturalWidth > 0")
    tab.press(f"{animation} button", ENTER)
    tab.wait_until(f"{animation} button", "textContent === 'Play'")

    tab.press(".ablation [type=range]", RIGHT)
    tab.wait_until(".ablation output", "value === '0.3'")
    before = tab.read(".ablation img", "src")
    tab.press(".ablation [type=checkbox]", " ")
    tab.wait_until(".ablation .caption", "textContent.includes('plain PSO itself')")
    assert tab.read(".ablation [type=range]", "disabled")
    assert tab.read(".ablation img", "src") != before
