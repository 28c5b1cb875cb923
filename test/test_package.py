"""Rules for the package as a whole."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ros2_ipd
from ros2_ipd.cli import COMMANDS
from ros2_ipd.settings.nodes import LiveSettings
from ros2_ipd.skips import Skip

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"arrays", "compiled", "cores", "fingerprint", "process", "skips", "telemetry", "text", "msg", "__version__"},
    {"errors", "boxes", "stamps", "table"},
    {"files", "limits", "outlines", "view"},
    {"settings"},
    {"camera", "depth", "pairing", "stats", "tasks"},
    {"sources", "render", "detect"},
    {"scoring", "simulators"},
    {"run", "datasets"},
    {"report"},
    {"api", "live", "tune", "training"},
    {"nodes"},
    {"cli"},
]
ROS = re.compile(r"rclpy|ament_index_python|\w+_(msgs|srvs|interfaces)|ros2_ipd\.msg")


def imports():
    for file in (ROOT / "ros2_ipd").rglob("*.py"):
        own = file.relative_to(ROOT / "ros2_ipd").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())) if own not in ("msg", "__init__") else ():
            if isinstance(node, ast.ImportFrom):
                yield from ((own, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((own, alias.name) for alias in node.names)


def test_imports_run_downwards_and_only_nodes_know_ros():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    for own, name in imports():
        assert own == "nodes" or not ROS.match(name), f"{own} imports {name}"
        if name.startswith("ros2_ipd.") and (other := name.split(".")[1]) != own:
            assert level[other] < level[own], f"{own} imports {name}"


HEAVY = {"torch", "ultralytics", "openvino", "rclpy", "matplotlib", "numba", "cv2", "rosbags", "distributed", "trimesh"}
ROUTES = {
    "help": ("main(['--help'])", set()),
    "a command's help": ("with suppress(SystemExit): main(['score', '--help'])", set()),
    "the accumulator": ("from ros2_ipd import IpdAccumulator; IpdAccumulator().add([1], [1])", set()),
    "pairing": ("from ros2_ipd import pair_boxes; pair_boxes([[0, 0, 9, 9]], [[0, 0, 9, 9]], (20, 20))", {"numba"}),
    "given predictions": ("assert main(['score', 'real', 'sim', '--predictions']) == 0", {"numba", "cv2", "rosbags"}),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.usefixtures("folders")
def test_each_way_in_imports_only_the_heavy_libraries_that_it_needs(tmp_path, route):
    work, needed = ROUTES[route]
    script = f"import sys\nfrom contextlib import suppress\nfrom ros2_ipd.cli import main\n{work}\nprint(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path).splitlines()[-1]
    assert HEAVY & set(imported.split()) == needed


def test_the_installed_package_is_ours_and_not_rosidls_empty_one():
    assert f"<version>{ros2_ipd.__version__}</version>" in (ROOT / "package.xml").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_place_in_the_reference(ipd, command):
    with pytest.raises(SystemExit, match="0"):
        ipd(*command.split(), "--help")
    assert f"`ipd {command}" in (ROOT / "docs/reference.md").read_text()


def test_the_reference_lists_every_parameter_and_reason():
    reference, names = (ROOT / "docs/reference.md").read_text(), (*LiveSettings.model_fields, *Skip)
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_no_command_contacts_the_network(lunar, tmp_path):
    """Every connection and datagram of every thread and child is recorded, with no cache and no CI flag."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    pytest.importorskip("rclpy", reason="needs ROS")
    real, sim = lunar
    lines = [
        ["score", real, sim, "--out", "out"],
        ["render", "--scene", "cubes", "--width", 32, "--count", 5, "--out", "cubes"],
        ["train", "depth", "cubes", "--epochs", 1, "--out", "depth"],
        ["predict", "depth", "depth/depth.pt", "--onnx", "depth.onnx"],
        ["train", "detector", sim, "--steps", 1, "--out", "detector"],
        ["tune", real, sim, "--frames", 4, "--trials", 0],
        ["live", "--play", real, sim],
    ]
    lines = [list(map(str, line)) for line in lines]
    script = f"from ros2_ipd.cli import main\nfor line in {lines}: assert main(line) == 0, line"
    environment = {name: value for name, value in os.environ.items() if not re.match("CI$|YOLO|ULTRA|ORT|FAST", name)}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", "calls"]
    subprocess.run([*trace, sys.executable, "-c", script], check=True, cwd=tmp_path, env=environment)
    calls = (tmp_path / "calls").read_text()
    assert set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls)) == {"127.0.0.1"}
    assert "htons(53)" not in calls
