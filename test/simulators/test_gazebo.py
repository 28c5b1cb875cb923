"""Real Gazebo, held against the built-in renderer and against geometry."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from frames import assert_same
from yards import CAMERA, gazebo_servers, jumping, write_visit, write_yard

from ros2_ipd import IpdError
from ros2_ipd.boxes import best_match
from ros2_ipd.depth import DepthBundle
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.simulators.built_in import BuiltInSimulator
from ros2_ipd.simulators.gazebo.world_file import WorldFile
from ros2_ipd.simulators.twin import Twin

pytestmark = pytest.mark.usefixtures("gazebo")
IPD = [sys.executable, "-c", "from ros2_ipd.cli import main; raise SystemExit(main())"]


def twin_of(scene, **settings):
    return closing(Twin(TwinSettings(scene=str(scene), simulator="gazebo", **settings)))


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    return write_yard(tmp_path_factory.mktemp("yard"))


@pytest.fixture(scope="module")
def visit(yard):
    return write_visit(yard.parent / "visit", yard, jumping(16)), "--scene", yard, "--simulator", "gazebo"


def test_boxes_and_bundles_are_the_built_in_renderers_at_poses_that_jump(yard):
    ours, shifts, alike = BuiltInSimulator(str(yard)), [], []
    with twin_of(yard) as twin:
        for camera in jumping(50, replace(CAMERA, fy=330.0)):
            truth, theirs = ours.render(camera, {}).truth, twin.render(camera).truth
            overlaps, rows = best_match(truth, theirs)
            shifts.append((theirs.xyxy[rows] - truth.xyxy)[overlaps > 0])
            assert np.median(np.abs(shifts[-1])) <= 1 and abs(len(theirs) - len(truth)) <= 2 < len(shifts[-1])
        for camera in jumping(4, CAMERA.scaled(0.25)):
            dense = [simulator.render_bundle(camera, 10).dense() for simulator in (twin, ours)]
            alike.append(np.isclose(*dense, rtol=0.01, equal_nan=True).mean())
    assert (np.abs(np.vstack(shifts).mean(axis=0)) < 0.2).all() and min(alike) > 0.99
    assert not gazebo_servers(None)


def test_a_picture_does_not_depend_on_the_pose_before(yard):
    cameras = list(jumping(4))
    with twin_of(yard) as twin:
        there, back = ([twin.render(camera).image for camera in order] for order in (cameras, cameras[::-1]))
    assert np.array_equal(there, back[::-1])


def box_model(name, pose, static="true"):
    visual = "<visual name='v'><geometry><box><size>0.002 1 1</size></box></geometry></visual>"
    return (
        f"<model name='{name}'><static>{static}</static><pose>{pose} 0 0 0</pose><link name='l'>{visual}</link></model>"
    )


def write_world(root, *more):
    """Plates 10 m ahead: one that would fall, one in a group, one from another file, and one that is no rock."""
    (root / "models/plate").mkdir(parents=True)
    (root / "models/plate/model.sdf").write_text(f"<sdf version='1.9'>{box_model('plate', '0 0 0')}</sdf>")
    (root / "models/plate/model.config").write_text(
        "<model><name>plate</name><sdf version='1.9'>model.sdf</sdf></model>"
    )
    label = "<plugin filename='gz-sim-label-system' name='gz::sim::systems::Label'><label>254</label></plugin>"
    parts = [
        "<gz:policies/><light type='directional' name='sun'><direction>1 0 -1</direction></light>",
        box_model("Rock_1", "10 0 0", static="false"),
        "<model name='rock_field'><static>true</static>",
        box_model("rock_2", "10 2 0") + box_model("rock_3", "10 4 0") + "</model>",
        "<include><uri>models/plate</uri><name>rock_4</name><pose>10 -2 0 0 0 0</pose></include>",
        box_model("lander", "10 -4 0").replace("</model>", f"{label}</model>"),
    ]
    (root / "my world.sdf").write_text(
        f"<sdf version='1.9'><world name='mine'>{''.join([*parts, *more])}</world></sdf>"
    )
    return root / "my world.sdf"


AHEAD = Camera.centred(240, 80, 200.0, optical_pose((0, 0, 0), 0, 0))


def test_a_users_world_gets_a_camera_and_boxes_that_cover_its_rocks_exactly(tmp_path):
    world = write_world(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with twin_of(world) as twin:
        views = [twin.render(AHEAD) for _ in range(3)]
    assert sorted(views[-1].truth.xyxy.tolist()) == [[left, 30, left + 20, 50] for left in (30, 70, 110, 150)]
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with pytest.raises(IpdError, match="its models are: Rock_1, rock_field"):
        twin_of(world, rocks="stone*")
    with pytest.raises(IpdError, match="cannot set sun_azimuth"):
        twin_of(world, sun_azimuth=10)


def test_rocks_are_found_inside_included_models_whatever_labels_and_plugins_those_have(tmp_path, monkeypatch):
    def labelled(model):
        plugin = "<plugin filename='gz-sim-label-system' name='gz::sim::systems::Label'><label>254</label></plugin>"
        return model.replace("</visual>", f"{plugin}</visual>")

    sensors = "<plugin filename='gz-sim-sensors-system' name='gz::sim::systems::Sensors'/></model>"
    two_rocks = box_model("rock_a", "10 0 0") + box_model("rock_b", "10 2 0")
    models = {
        "Stone": labelled(box_model("rock_by_its_own_name", "10 4 0")),
        "field": f"<model name='rock_field'><static>true</static>{two_rocks}</model>",
        "parts": f"<model name='rock_in_parts'><static>true</static>{box_model('body', '10 -2 0')}</model>",
        "rover": labelled(box_model("rover", "10 -4 0")).replace("</model>", sensors),
    }
    for name, model in models.items():
        (folder := tmp_path / "models" / name).mkdir(parents=True)
        (folder / "a.sdf").write_text(f"<sdf version='1.9'>{model}</sdf>")
        (folder / "model.config").write_text(f"<model><name>{name}</name><sdf version='1.9'>a.sdf</sdf></model>")
    glass = box_model("glass", "5 0 0").replace("</visual>", "<transparency>1</transparency></visual>")
    includes = "".join(f"<include><uri>model://{name}</uri></include>" for name in models)
    world = tmp_path / "a.sdf"
    world.write_text(f"<!-- gz sim --levels --><sdf version='1.9'><world name='a'>{includes}{glass}</world></sdf>")
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(tmp_path / "models"))
    with twin_of(world) as twin:
        boxes = twin.render(AHEAD).truth.xyxy
    assert sorted(boxes.tolist()) == [[left, 30, left + 20, 50] for left in (30, 70, 110, 150)]
    (tmp_path / "models/Stone/a.sdf").write_text(f"<sdf version='1.9'>{box_model('rock', '9 4 0')}</sdf>")
    with twin_of(world) as changed:
        assert changed.scene_content != twin.scene_content


def test_a_world_changes_with_a_texture_that_only_its_mesh_names(tmp_path):
    (tmp_path / "hill.obj").write_text(
        "mtllib paints.mtl\nusemtl a\nv 0 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\nf 1/1 2/1 3/1\n"
    )
    (tmp_path / "paints.mtl").write_text("newmtl a\nmap_Kd dust.png\n")
    hill = box_model("hill", "20 0 0").replace("<box><size>0.002 1 1</size></box>", "<mesh><uri>hill.obj</uri></mesh>")
    world, contents = write_world(tmp_path, hill), []
    for grey in (50, 50, 200):
        cv2.imwrite(str(tmp_path / "dust.png"), np.full((4, 4), grey, np.uint8))
        contents.append(WorldFile(Path(world)).fingerprint)
    assert contents[0] == contents[1] != contents[2]


def test_more_rocks_than_gazebo_has_labels_are_told_apart(tmp_path):
    plates = [box_model(f"rock{k}", f"40 {2 * (k % 22) - 21} {1.2 * (k // 22) - 7.2}") for k in range(286)]
    (tmp_path / "a.world").write_text(f"<sdf version='1.9'><world name='a'>{''.join(plates)}</world></sdf>")
    with twin_of(tmp_path / "a.world") as twin:
        boxes = twin.render(AHEAD.scaled(2)).truth.xyxy
    assert (boxes[:, 2:] - boxes[:, :2]).tolist() == [[10, 10]] * 286


@pytest.mark.parametrize(
    "part",
    [
        "<include><uri>https://fuel.invalid/1.0/someone/models/Boulder</uri></include>",
        box_model("hill", "20 0 0").replace("<box><size>0.002 1 1</size></box>", "<mesh><uri>gone.obj</uri></mesh>"),
    ],
    ids=["a model on the web", "a missing mesh"],
)
def test_a_world_that_lacks_a_part_is_refused(tmp_path, part):
    with twin_of(write_world(tmp_path, part)) as twin, pytest.raises(IpdError, match=r"Boulder|gone\.obj"):
        twin.render(AHEAD)


def test_with_no_gazebo_it_says_so(ipd, visit, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert "`gz` is not on the PATH" in ipd.refusal("score", *visit)


def await_frames(process, kept, count):
    while len(list(kept.glob("labels/*.txt"))) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    (server,) = gazebo_servers(process.pid)
    return server


def test_a_gazebo_that_is_killed_or_hangs_costs_no_frame_and_the_run_resumes(ipd, visit, tmp_path):
    words, kept = ["score", *map(str, visit), "--out", str(tmp_path / "out")], tmp_path / "kept"
    for how, count, message, more in (
        (signal.SIGKILL, 4, "Gazebo stopped after", ()),
        (signal.SIGSTOP, 9, "Gazebo hangs", ("--resume", "--patience", "8")),
    ):
        with subprocess.Popen([*IPD, *words, "--keep-sim", kept, *more], stderr=subprocess.PIPE, text=True) as process:
            server = await_frames(process, kept, count)
            server.send_signal(how)
            assert process.wait() == 2 and message in process.stderr.read().splitlines()[-1]
        assert json.loads((tmp_path / "out/result.json").read_text())["frames"] == len(list(kept.glob("labels/*.txt")))
        assert_gone(server)
    result = ipd.json(*words, "--resume", "--keep-sim", kept)
    assert result["frames"] == 16 and result["unpaired_real"] < 5
    assert_same(result, ipd.json("score", visit[0], kept))


def assert_gone(server):
    deadline = time.monotonic() + 20
    while server.is_running() and server.as_dict(["status"])["status"] != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_no_gazebo_outlives_a_killed_command(visit, tmp_path):
    with subprocess.Popen([*IPD, "score", *visit, "--keep-sim", tmp_path / "kept"], stderr=subprocess.PIPE) as process:
        server = await_frames(process, tmp_path / "kept", 1)
        process.kill()
    assert_gone(server)


def test_a_replay_through_the_nodes_equals_ipd_score(ros, ipd, visit):
    assert_same(ros.live("--play", *visit).result(), ipd.json("score", *visit))


def test_a_replay_through_ros2_launch_equals_it_too(ros, ipd, visit, tmp_path):
    pytest.importorskip("launch_ros", reason="needs ros2 launch")
    arguments = f"real:={visit[0]}", f"scene:={visit[2]}", "simulator:=gazebo", f"out:={tmp_path}"
    ros.start("ros2", "launch", "ros2_ipd", "validate.launch.py", *arguments).finish()
    assert_same(json.loads((tmp_path / "result.json").read_text()), ipd.json("score", *visit))


def test_a_live_robot_is_followed_by_its_newest_pose_with_depth_beside_it(ros, yard):
    from frames import START, STEP
    from geometry_msgs.msg import PoseStamped
    from graph import info_message
    from sensor_msgs.msg import CameraInfo, Image

    from ros2_ipd.camera.poses import pose_row
    from ros2_ipd.nodes.convert import header, pose_message, stamp_of

    images, depths = ros.listen("/sim/image_raw", Image), ros.listen("/depth/image", Image)
    nodes = [ros.run_node(name, scene=yard, simulator="gazebo", factor=2) for name in ("sim_camera", "bundled_depth")]
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped})
    ros.until(lambda: ros.node.count_subscribers("/real/pose") == ros.node.count_subscribers("/real/camera_info") == 2)
    cameras = list(jumping(30, Camera.centred(160, 100, 150.0, np.eye(4))))
    for number, camera in enumerate(cameras):
        ros.publish("/real/camera_info", info_message(160, 100, 150.0))
        ros.publish("/real/pose", pose_message(pose_row(camera.pose), header(START + number * STEP)))
        ros.pause(0.03)
    ros.until(lambda: all(heard and stamp_of(heard[-1]) == START + 29 * STEP for heard in (images, depths)))
    expected = BuiltInSimulator(str(yard)).render_bundle(cameras[-1], 2).centre()
    assert np.isclose(np.frombuffer(depths[-1].data, np.float32), expected.ravel(), rtol=0.01).mean() > 0.99
    servers = [server for node in nodes for server in gazebo_servers(node.popen.pid)]
    assert len(images) < 30 and len(servers) == 2
    for node, server in zip(nodes, servers, strict=True):
        node.finish(signal.SIGINT)
        assert_gone(server)


def test_render_writes_a_data_set_with_it(ipd, yard, tmp_path):
    words = ("render", "--scene", yard, "--count", 2, "--width", 64, "--height", 48, "--factor", 4, "--out")
    assert (
        ipd(*words, tmp_path / "theirs", "--simulator", "gazebo").status == ipd(*words, tmp_path / "ours").status == 0
    )
    theirs, ours = (
        DepthBundle.from_bytes((tmp_path / name / "bundles/00000_1.ipdb").read_bytes()) for name in ("theirs", "ours")
    )
    assert np.isclose(theirs.dense(), ours.dense(), rtol=0.01, equal_nan=True).mean() > 0.99
    assert "the simulator has changed" in ipd.refusal(*words, tmp_path / "theirs")
