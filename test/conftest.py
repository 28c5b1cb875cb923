"""Keeps ROS on this machine, and gives every test the same small inputs."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from ros2_ipd.cli import main
from ros2_ipd.errors import TRACEBACKS
from ros2_ipd.telemetry import stay_offline

os.environ.update(ROS_DOMAIN_ID=str(30 + os.getpid() % 70), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
dds = "FASTRTPS" if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else "FASTDDS"
os.environ[f"{dds}_DEFAULT_PROFILES_FILE"] = str(Path(__file__).parents[1] / "config/fastdds_loopback.xml")
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does
os.environ[TRACEBACKS] = "1"
stay_offline()

RELEASED = Path(__file__).parent / "released/0.1.0"
SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the test data in ../shared/{name}")
    return SHARED / name


@pytest.fixture(scope="session")
def polar():
    return shared("polar")


@pytest.fixture(scope="session")
def samples():
    return shared("samples")


@pytest.fixture(autouse=True)
def _own_ros_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))
    monkeypatch.chdir(tmp_path)  # where `ipd check` leaves its contact sheet


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Ipd:
    """Runs the command line in this process. A traceback would fail the test."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *words):
        self._capture.readouterr()
        status = main(list(map(str, words)))
        return Outcome(status, *self._capture.readouterr())

    def json(self, *words):
        outcome = self(*words, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def refusal(self, *words):
        """The one line with which the command refuses."""
        outcome = self(*words)
        assert outcome.status == 2, outcome
        assert len(outcome.err.splitlines()) == 1, outcome.err
        return outcome.err


@pytest.fixture
def ipd(capfd):
    return Ipd(capfd)


@pytest.fixture(scope="session")
def frames():
    from frames import make_frames

    return make_frames(12)


@pytest.fixture
def folders(frames, tmp_path):
    """The real and the simulated folder, with predictions."""
    from frames import write_folders

    return write_folders(tmp_path, frames)


@pytest.fixture(scope="session")
def lunar(tmp_path_factory):
    """Folders of rendered frames, for the real detector. The real side is blurred and noisy."""
    from frames import render_frames, write_folders

    from ros2_ipd.settings.rendering import Effects

    rendered = render_frames(12, Effects(blur=1.5, read_noise=0.03))
    return write_folders(tmp_path_factory.mktemp("lunar"), rendered)


@pytest.fixture
def ros():
    """A node in this process that uses rclpy and nothing of the package but its messages."""
    pytest.importorskip("rclpy", reason="needs ROS")
    from graph import Peer

    with Peer() as peer:
        yield peer


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a page. The test fails if that logs an error, or asks for anything."""
    context, troubles = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_page(file, view=""):
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.stack))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or troubles.append(request.url))
        page.goto(file.as_uri() + view)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert not troubles


@pytest.fixture(scope="session")
def gazebo():
    """Puts the Gazebo of `make gazebo` on the PATH, behind any other."""
    os.environ["PATH"] += f"{os.pathsep}{Path(__file__).parents[1] / '.gazebo/bin'}"
    if not shutil.which("gz"):
        pytest.skip("needs Gazebo: make gazebo")
