import os
import sys

import pytest

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.parameter_files import node_parameters

NAMESPACES = ("", "/rover", "/rover/left", "/base/left")
NAMES = (
    *("/**", "**", "/*", "*", "/*/*", "/**/*", "/**/**"),
    *("/scorer", "/*/scorer", "*/scorer", "/*/*/scorer", "/**/scorer", "**/scorer", "/**/monitor"),
    *("/rover", "/rover/*", "/rover/**", "/rove/**", "/rover/**/scorer", "/rover/scorer/**", "/**/left/*"),
    *("/rover/scorer", "rover/left/scorer", "/left/scorer"),
)


def section(name, **parameters):
    return f'"{name}":\n  ros__parameters:\n' + "".join(f"    {key}: {value}\n" for key, value in parameters.items())


def nested(*names, **parameters):
    lines = [f'"{name}":' for name in names] + ["ros__parameters:"]
    lines.append(str(parameters).replace("'", ""))
    return "".join(f"{'  ' * depth}{line}\n" for depth, line in enumerate(lines))


FIRST, SECOND, THIRD = {"confidence": 0.1, "nms_iou": 0.1}, {"confidence": 0.2, "max_wait": 2.0}, {"confidence": 0.3}
FILES = {
    **{name: section(name, **FIRST) for name in NAMES},
    "specific last": section("/**", **FIRST) + section("/rover/scorer", **SECOND),
    "specific first": section("/rover/scorer", **FIRST) + section("/**", **SECOND),
    "overlapping": section("/rover/**", **FIRST) + section("/**/left/*", **SECOND) + section("/*/scorer", **THIRD),
    "repeated": section("/**", **FIRST) + section("/**", **SECOND),
    "repeated around another": section("/**", **FIRST) + section("/*/scorer", **SECOND) + section("/**", **THIRD),
    "respelt around another": section("/**", **FIRST) + section("/*/scorer", **SECOND) + section("**", **THIRD),
    "repeated by nesting": section("/rover/scorer", **FIRST) + nested("/rover", "scorer", **SECOND),
    "repeated parameter": section("/**", **FIRST) + "    confidence: 0.4\n",
    "nested": nested("rover", "left", "scorer", **FIRST) + nested("rover", "scorer", **SECOND),
    "nested wildcards": nested("/**", "left", "*", **FIRST) + nested("/*", "scorer", **SECOND),
    "nested with slashes": nested("/", "scorer", **FIRST) + nested("/rover/", "scorer", **SECOND),
    "nested beside parameters": nested("/**", "scorer", **FIRST) + "  ros__parameters: {confidence: 0.4}\n",
    "two documents": section("/**", **FIRST) + "---\n" + section("/rover/**", **SECOND),
    "a boolean of YAML 1.1": section("/rover/**", use_sim_time="yes"),
}


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "robot.yaml").write_text(text)
        return tmp_path / "robot.yaml"

    return write


@pytest.fixture
def as_rclpy_reads(monkeypatch):
    """The parameters that a real scorer node would get from a file, in each of NAMESPACES."""
    rclpy = pytest.importorskip("rclpy", reason="needs ROS")
    monkeypatch.setenv("AMENT_PREFIX_PATH", os.environ.get("AMENT_PREFIX_PATH", sys.prefix))

    def read(file):
        context, found = rclpy.Context(), {}
        rclpy.init(args=["--ros-args", "--params-file", str(file)], context=context)
        try:
            for namespace in NAMESPACES:
                node = rclpy.create_node(
                    "scorer", namespace=namespace, context=context, automatically_declare_parameters_from_overrides=True
                )
                found[namespace] = {name: given.value for name, given in node.get_parameters_by_prefix("").items()}
                found[namespace].pop("start_type_description_service", None)
                node.destroy_node()
        finally:
            context.shutdown()
        return found

    return read


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_sections_apply_as_in_rclpy(as_rclpy_reads, write, text):
    file = write(text)
    ours = {namespace: node_parameters(file, {}, namespace)["scorer"] for namespace in NAMESPACES}
    assert ours == as_rclpy_reads(file)


@pytest.mark.parametrize("namespace", ["", "/", "rover", "/rover/left/"])
def test_a_bare_node_name_applies_in_any_namespace(write, namespace):
    assert node_parameters(write(section("scorer", confidence=0.1)), {}, namespace)["scorer"]["confidence"] == 0.1


def test_given_values_override_every_section(write):
    file = write(section("/rover/*", **FIRST))
    scorer = node_parameters(file, {"confidence": 0.5}, "rover")["scorer"]
    assert (scorer["confidence"], scorer["nms_iou"]) == (0.5, 0.1)


def test_a_wildcard_starts_nodes_in_its_namespace_only(write):
    file = write(section("/rover/**", scene="cubes", depth="no"))
    assert list(node_parameters(file, {}, "rover")) == ["scorer", "monitor", "sim_camera"]
    assert list(node_parameters(file, {}, "base")) == ["scorer", "monitor"]


def test_a_robots_file_may_hold_other_nodes_parameters(write):
    file = write(
        section("/rover/**", wheel_radius=0.2, qos="{depth: 5}", confidence=0.1)
        + section("/*/*", base_frame="base_link")
        + section("/arm/**", windows=3)
        + section("/rover/driver", confidence=7, port="ttyUSB0")
    )
    assert node_parameters(file, {}, "rover")["scorer"] == {"confidence": 0.1, "use_sim_time": False}


def test_anchors_and_merge_keys(write):
    file = write(
        "/a/*:\n  ros__parameters: &a {nms_iou: 0.1, confidence: 0.1}\n"
        "/b/*:\n  ros__parameters: {confidence: 0.2, <<: *a}\n"
    )
    assert node_parameters(file, {}, "b")["scorer"] == {"confidence": 0.2, "nms_iou": 0.1, "use_sim_time": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (section("/**", wheel_radius=0.2), "no setting 'wheel_radius'"),
        (section("/*/scorer", wheel_radius=0.2), "no setting 'wheel_radius'"),
        (section("/base/monitor", windw=50), "Did you mean 'window'"),
        (section("/rover/**", confidance=0.1), "Did you mean 'confidence'"),
        (section("/*/scorrer", confidence=0.1), "Did you mean 'scorer'"),
        (section("/rover/*", confidence=7), "confidence is '7'"),
        (section("/rov*/scorer", confidence=0.1), "names no node"),
        (section("/rover/", confidence=0.1), "names no node"),
        (nested("/rover", "/scorer", confidence=0.1), "names no node"),
        ("ros__parameters:\n  confidence: 0.1\n", "names no node"),
        ("confidence: 0.1\n", "must stand under"),
        ("- confidence\n", "must hold lines"),
        ("/**: [\n", "not valid YAML"),
    ],
)
def test_mistakes_are_refused_with_their_cause(write, text, cause):
    with pytest.raises(IpdError, match=cause):
        node_parameters(write(text), {}, "rover")
