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

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "arrays", "compiled", "cores", "offline", "msg", "__version__"},
    {"files", "limits", "settings"},
    {"parameters", "depth", "metric"},
    {"inputs", "launching"},
    {"render", "detect"},
    {"pipeline"},
    {"report"},
    {"tune", "training"},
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
    level["settings"] += 0.5
    for own, name in imports():
        assert own == "nodes" or not ROS.match(name), f"{own} imports {name}"
        if name.startswith("ros2_ipd.") and (other := name.split(".")[1]) != own:
            assert level[other] < level[own], f"{own} imports {name}"


def test_no_package_imports_torch_or_ros(tmp_path):
    packages = [".".join(file.parent.relative_to(ROOT).parts) for file in ROOT.glob("ros2_ipd/**/__init__.py")]
    names = ", ".join(name for name in packages if "msg" not in name)
    script = f"import sys, {names}; ros2_ipd.pair_boxes; print(*sys.modules)"
    assert not {"torch", "rclpy"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path).split()
    )


def test_the_installed_package_is_ours_and_not_rosidls_empty_one():
    assert f"<version>{ros2_ipd.__version__}</version>" in (ROOT / "package.xml").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_place_in_the_reference(ipd, command):
    with pytest.raises(SystemExit, match="0"):
        ipd(*command.split(), "--help")
    assert f"`ipd {command}" in (ROOT / "docs/reference.md").read_text()


def test_the_reference_lists_every_parameter_and_reason():
    reference, source = (
        (ROOT / "docs/reference.md").read_text(),
        "".join(file.read_text() for file in ROOT.glob("ros2_ipd/**/*.py")),
    )
    reasons = re.findall(r'(?:FrameError\(\s*|skipped\[)"(\w+)"', source)
    assert [name for name in (*LiveSettings.model_fields, *reasons) if f"`{name}`" not in reference] == []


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
