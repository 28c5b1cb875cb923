"""The bundled_depth node, through its topics."""

import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from bagging import Entry, image_entry, write_bag
from frames import START, STEP

from ros2_ipd.depth import DepthBundle
from ros2_ipd.files import read_yaml
from ros2_ipd.training.depth_file import load_network


def test_from_the_nodes_messages_to_a_network_that_knows_its_camera(ros, ipd, tmp_path):
    from geometry_msgs.msg import PoseStamped
    from graph import info_message
    from sensor_msgs.msg import CameraInfo, Image

    from ros2_ipd import msg

    process = ros.run_node("bundled_depth", scene="cubes", sun_elevation=-90.0)
    kinds = {"bundle": msg.DepthBundle, "image_raw": Image, "color/image_raw": Image, "camera_info": CameraInfo}
    heard = [ros.listen(f"/depth/{name}", kind) for name, kind in kinds.items()]
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped})
    ros.pause(0.5)
    entries = []
    for index in range(20):
        pose, stamp = PoseStamped(), START + index * STEP
        pose.pose.position.x = index / 10
        ros.publish("/real/camera_info", info_message(48, 40, 48.0), stamp)
        ros.publish("/real/pose", pose, stamp)
        ros.until(lambda index=index: all(len(messages) > index for messages in heard))
        bundle, depth, colour, info = (messages[index] for messages in heard)
        assert bundle.header == depth.header == colour.header == info.header and info.k[0] == 48
        assert depth.encoding == "32FC1" and bytes(depth.data) == DepthBundle.from_bytes(bundle.data).centre().tobytes()
        entries.append(Entry("/depth/bundle", "ros2_ipd/msg/DepthBundle", stamp, {"data": bundle.data}))
        entries.append(image_entry("/depth/color/image_raw", stamp, np.reshape(colour.data, (40, 48, 3))))
        fields = {"width": 48, "height": 40, "k": info.k, "p": info.p, "distortion_model": info.distortion_model}
        entries.append(Entry("/depth/camera_info", "sensor_msgs/msg/CameraInfo", stamp, fields))
    process.finish(signal.SIGTERM)
    assert ipd("train", "depth", write_bag(tmp_path / "a.mcap", entries), "--epochs", 10, "--out", tmp_path).status == 0
    losses = torch.load(tmp_path / "checkpoint.pt")["losses"]
    assert np.mean(losses[-3:]) < np.mean(losses[:3]) - 0.5
    design = load_network(tmp_path / "depth.pt").design
    assert design.calibrated and design.camera.intrinsics.tolist() == [48, 48, 23.5, 19.5]


def test_the_points_that_rviz_asks_for_are_the_bundles(ros):
    from geometry_msgs.msg import PoseStamped
    from graph import info_message
    from sensor_msgs.msg import CameraInfo, PointCloud2

    from ros2_ipd import msg

    ros.run_node("bundled_depth", scene="cubes", sun_elevation=-90.0)
    shown = read_yaml(Path(__file__).parents[2] / "config/depth.rviz")["Visualization Manager"]["Displays"]
    topics = {display["Class"].split("/")[1]: "/" + display["Topic"]["Value"] for display in shown[:2]}
    bundles, clouds = ros.listen("/depth/bundle", msg.DepthBundle), ros.listen(topics["PointCloud2"], PointCloud2)
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped})
    for stamp in range(START, START + 100 * STEP, STEP):
        ros.publish("/real/camera_info", info_message(48, 40, 48.0), stamp)
        ros.publish("/real/pose", PoseStamped(), stamp)
        ros.pause(0.3)
        if clouds and bundles:
            break
    cloud, bundle = clouds[0], DepthBundle.from_bytes(bundles[0].data)
    assert {field.datatype for field in cloud.fields} == {cloud.fields[0].FLOAT32}
    x, z, rgb = (
        np.ndarray(cloud.width, kind, bytes(cloud.data), field.offset, cloud.point_step)
        for name, kind in (("x", "<f4"), ("z", "<f4"), ("rgb", "<u4"))
        for field in cloud.fields
        if field.name == name
    )
    edges = bundle.edge_mask(0.1)
    assert np.array_equal(np.sort(z), np.sort([*bundle.centre()[~edges], *bundle.samples(edges).flat]))
    assert np.abs(x / z).max() == pytest.approx(0.5, abs=0.01) and np.median((rgb[z < 25] >> 16) & 255) > 40
    assert ros.node.count_publishers(topics["Image"]) == 1


def test_the_node_folds_a_frame_larger_than_shared_memory(ros):
    from graph import image_message, info_message
    from sensor_msgs.msg import CameraInfo, Image

    from ros2_ipd import msg

    ros.run_node(
        "bundled_depth", supersampled_depth="/big/depth", supersampled_image="/big/image", supersampled_info="/big/info"
    )
    bundles, colours, infos = (
        ros.listen(f"/depth/{name}", kind)
        for name, kind in (("bundle", msg.DepthBundle), ("color/image_raw", Image), ("camera_info", CameraInfo))
    )
    ros.offer({"/big/depth": Image, "/big/image": Image, "/big/info": CameraInfo}, qos=1)
    depth = np.tile(np.where(np.arange(6400) < 3003, np.float32(2), np.float32(np.nan)), (4800, 1))
    ros.publish("/big/info", info_message(6400, 4800, 5000.0), START)
    ros.publish("/big/image", image_message(np.isfinite(depth) * np.uint8(200)), START)
    ros.publish("/big/depth", image_message(depth, "32FC1"), START)
    ros.until(lambda: bundles and colours and infos)
    edge = DepthBundle.from_bytes(bundles[0].data).cropped(7, 300, 1, 1).dense()[0, 0]
    assert edge[:10].tolist() == pytest.approx([2] * 3 + [np.inf] * 7, rel=1e-3)
    assert (colours[0].data[300], infos[0].width, infos[0].k[0], infos[0].k[2]) == (60, 640, 500, 319.5)
