"""Poses and calibrations as other tools write them."""

import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ros2_ipd import IpdError
from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import decode_calibration, read_calibration
from ros2_ipd.camera.pose_files import read_poses
from ros2_ipd.live.camera_tracker import CameraTracker
from ros2_ipd.settings.nodes import ViewSettings
from ros2_ipd.sources.folder import read_folder

STAMP, ROW = 1305031102_175304000, (1.5, -2.25, 0.5, 0.0, 0.6, 0.0, 0.8)
EUROC = "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
EUROC += "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], v_RS_R_x [m s^-1]"
KITTI = " ".join(f"{value:e}" for value in np.column_stack([Rotation.from_quat(ROW[3:]).as_matrix(), ROW[:3]]).ravel())
FILES = {
    "decimal commas": "frame;x;y;z;qx;qy;qz;qw\n1305031102_175304000;1,5;-2,25;0,5;0;0,6;0;0,8\n",
    "a title, and millimetres": "Drive 3\n\nFrame,X (mm),Y (mm),Z (mm),QW,QX,QY,QZ\n"
    "1305031102_175304000,1500,-2250,500,.8,0,.6,0",
    "TUM": "# ground truth\n# timestamp tx ty tz qx qy qz qw\n1305031102.175304 1.5 -2.25 0.5 0 0.6 0 0.8\n",
    "TUM with no header": "1.305031102175304e+09\t1.5 -2.25  0.5 0 0.6 0 0.8\n",
    "TUM with units": "# format: time [ms] x_mm y_mm z_mm qw qx qy qz\n1305031102175.304 1500 -2250 500 0.8 0 0.6 0",
    "TUM under commas": "# t, x, y, z, qx, qy, qz, qw\n1305031102.175304 1.5 -2.25 0.5 0 0.6 0 0.8",
    "a stamp in two": "stamp.sec,stamp.nanosec,x,y,z,qx,qy,qz,qw\n1305031102,175304000,1.5,-2.25,0.5,0,0.6,0,0.8",
    "EuRoC": f"{EUROC}\n1305031102175304000,1.5,-2.25,0.5,0.8,0,0.6,0,9\n",
    "KITTI": f"{KITTI}\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_the_same_pose(tmp_path, kind):
    (tmp_path / "poses").write_text(FILES[kind])
    poses = read_poses(tmp_path / "poses")
    assert poses.values[0] == pytest.approx(ROW) and poses.stamps.tolist() == [0 if kind == "KITTI" else STAMP]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,1.5,2,3,0,0.6,0,0.8", "expected the header"),
        ("frame,x,y,z,qx,qy,qz,qw\na,1,5,2,3,0,0,0,1", "decimal commas"),
        ("time x y z qx qy qz qw\n1305031102175 1 2 3 0 0 0 1", "needs its unit"),
        ("frame;x;y;z;qx;qy;qz;qw\na;1.234,5;2;3;0;0;0;1", "marks for thousands"),
        ("time,stamp,x,y,z,qx,qy,qz,qw\n3,2,1,2,3,0,0,0,1", "are times"),
        ("id,x,y,z,qx,qy,qz,qw\n3,1,2,3,0,0,0,1", "'id' is not read"),
        ("# timestamp x y z q0 q1 q2 q3\n1 1 2 3 1 0 0 0", "is not understood"),
        (" ".join("1" * 12), "a rotation and a position"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(tmp_path, text, cause):
    (tmp_path / "poses").write_text(text)
    with pytest.raises(IpdError, match=f"poses(, line [12])?: .*{cause}"):
        read_poses(tmp_path / "poses")


def test_a_tum_folders_images_take_the_poses_of_their_stamps(folders, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    for name in ("1305031102.025000", "1305031102.500000"):
        shutil.copy(folders[0] / "images/frame0.png", drive / f"{name}.png")
    (drive / "groundtruth.txt").write_text("".join(f"{1305031102 + k / 20:.4f} {k} 0 0 0 0 0 1\n" for k in range(20)))
    recording = read_folder(drive, ["truth", "info"])
    assert [recording.poses.at(capture.stamp)[0] for capture in recording.captures] == pytest.approx([0.5, 10])


def test_poses_go_to_the_frames_that_they_name(folders):
    rows = "".join(f"frame{k}.png,{k},0,0,0,0,0,1\n" for k in sorted(range(13), key=str))
    (folders[0] / "poses.csv").write_text(f"image_name,x,y,z,qx,qy,qz,qw\n{rows}")
    recording = read_folder(folders[0], ["info"])
    assert [recording.poses.at(capture.stamp)[0] for capture in recording.captures] == list(range(12))


def written_by_opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in ({"image_width": 64, "image_height": 48} | entries).items():
        storage.write(name, value)
    storage.release()
    return path


@pytest.mark.parametrize(
    ("suffix", "matrix", "lens"),
    [("yaml", "camera_matrix", "distortion_coefficients"), ("xml", "cameraMatrix", "distCoeffs")],
)
def test_opencvs_own_files(tmp_path, suffix, matrix, lens):
    k, d, path = (
        np.array([[64, 0, 31.5], [0, 60, 23.5], [0, 0, 1]]),
        np.array([[-0.1], [0.02], [0], [0], [0.0]]),
        tmp_path / f"a.{suffix}",
    )
    calibration = read_calibration(written_by_opencv(path, **{matrix: k, lens: d}))
    assert (calibration.width, calibration.k, calibration.d) == (64, tuple(k.flat), tuple(d.flat))
    assert (
        read_calibration(written_by_opencv(path, **{matrix: k, lens: d[:4]}, fisheye_model=1)).distortion_model
        == "equidistant"
    )
    p = np.column_stack([k, (-5, 0, 0)])
    assert read_calibration(written_by_opencv(path, K=k, D=d, R=np.eye(3), P=p)).p == tuple(p.flat)
    for entries, cause in (
        ({lens: d[:4]}, "two lens models"),
        ({"xi": 1.1}, "xi, which"),
        ({"dist_left": d}, "dist_left, which is not read"),
    ):
        with pytest.raises(IpdError, match=cause):
            read_calibration(written_by_opencv(path, **{matrix: k}, **entries))


@pytest.mark.parametrize(
    ("frame", "at"), [("left_optical", 0.0), ("right_optical", 0.1), ("eye_a", 0.0), ("eye_b", 0.1)]
)
def test_a_right_cameras_baseline_counts_once(frame, at):
    k, roi = [50, 0, 32, 0, 50, 24, 0, 0, 1], SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    fields = {"k": k, "d": [], "r": np.eye(3).ravel(), "p": [50, 0, 32, -5, 0, 50, 24, 0, 0, 0, 1, 0], "roi": roi}
    message = SimpleNamespace(
        header=SimpleNamespace(frame_id=frame),
        width=64,
        height=48,
        binning_x=0,
        binning_y=0,
        distortion_model="",
        **fields,
    )
    calibration, tracker = (
        decode_calibration(message, "info"),
        CameraTracker(ViewSettings(rectified=True, world_frame="map")),
    )
    for name, x in (("other", 0.1 - at), (frame, at)):
        tracker.tree.add("map", name, None, (x, 0, 0, 0, 0, 0, 1))
    tracker.calibrate(calibration, frame)
    tracker.waiting.append(5)
    assert tracker.take()[0].pose[0, 3] == pytest.approx(0.1)
    if "optical" in frame:  # a pose topic has no tree to ask
        assert camera_from(calibration, np.eye(4), rectified=True).pose[0, 3] == pytest.approx(0.1 - at)
