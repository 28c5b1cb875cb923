"""Images and bags as cameras, image_transport, Gazebo and rosbag leave them, and what `ipd check` says of them."""

import re
import shlex
import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from bagging import Entry, entries_of, store_of, write_bag
from frames import assert_scores
from PIL import Image
from rosbags.typesys import get_types_from_msg

from ros2_ipd.sources.images import decode_image, decompress

GIVEN = "--predictions"
COLOURS = np.kron(np.random.default_rng(0).integers(40, 200, (6, 8, 3), np.uint8), np.ones((8, 8, 1), np.uint8))


def compressed(described, pixels, suffix):
    return decode_image(SimpleNamespace(format=described, data=cv2.imencode(suffix, pixels)[1]), "topic")


def saved(picture, kind, **options):
    picture.save(stream := BytesIO(), kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
        lambda data: data[: len(data) // 2].ljust(len(data) - 2, b"\0") + data[-2:],
        lambda data: data[: len(data) // 2] + data[-2:],
    ],
)
def test_a_damaged_jpeg_is_refused(ipd, folders, damage):
    file = folders[0] / "images/frame3.png"
    file.with_suffix(".jpg").write_bytes(damage(cv2.imencode(".jpg", cv2.imread(str(file)))[1].tobytes()))
    file.unlink()
    assert "frame3.jpg is damaged" in ipd.refusal("score", *folders, GIVEN)
    assert ipd("check", *folders, GIVEN).status == 2


def test_sound_jpegs_of_other_kinds_are_read():
    plain = saved(Image.fromarray(COLOURS), "JPEG", quality=95)
    wanted = decompress(plain, "plain")
    for data in (
        plain + bytes(500),
        plain[:-2] + bytes(3) + plain[-2:],
        saved(Image.fromarray(COLOURS), "JPEG", quality=95, progressive=True),
    ):
        assert np.array_equal(decompress(data, "odd"), wanted)
    assert not decompress(saved(Image.new("L", (640, 480)), "JPEG", optimize=True), "black").any()
    assert decompress(saved(Image.fromarray(COLOURS).convert("CMYK"), "JPEG"), "print").shape == COLOURS.shape


def test_what_image_transport_stores():
    grey = COLOURS[..., 0]
    assert np.array_equal(compressed("bayer_rggb8; jpeg compressed mono8", grey, ".png"), grey)
    assert compressed("bayer_rggb8; png compressed ", grey, ".png").ndim == 3
    for described in ("rgb8; tiff compressed ", "rgba8; tiff compressed "):
        stored = COLOURS[..., ::-1] if "rgb8" in described else np.dstack([COLOURS[..., ::-1], np.full_like(grey, 64)])
        assert np.array_equal(compressed(described, stored, ".tiff"), COLOURS)
    assert np.array_equal(compressed("rgb8; png compressed bgr8", COLOURS, ".png"), COLOURS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_alpha_does_not_darken(kind):
    assert decompress(saved(Image.new("RGBA", (8, 8), (200, 100, 50, 64)), kind), kind)[0, 0].tolist() == [50, 100, 200]


@pytest.mark.parametrize(("white", "grey"), [(100, 20), (255, 51), (1000, 200), (4095, 819), (65535, 13107)])
def test_a_pgms_white_is_white(ipd, folders, white, grey, tmp_path):
    for file in list(folders[0].glob("images/*")):
        values = np.full(320 * 240, grey, ">u2" if white > 255 else "u1")
        file.with_suffix(".pgm").write_bytes(b"P5\n# a comment\n320 240\n%d\n" % white + values.tobytes())
        file.unlink()
    ipd.json("score", *folders, GIVEN, "--out", "run", "--real-bits", max(8, white.bit_length()))
    assert np.loadtxt(tmp_path / "run/pairs.csv", delimiter=",", skiprows=1, usecols=-1) == pytest.approx(51)


def with_real_images(frames, change):
    for entry in entries_of(frames):
        yield change(entry) if entry.topic == "/real/image_raw" else entry


@pytest.mark.parametrize(("encoding", "padding"), [("nv12", 0), ("nv21", 0), ("nv21", 8)])
def test_nv12_and_nv21(encoding, padding):
    planes = cv2.cvtColor(COLOURS, cv2.COLOR_BGR2YUV_I420).ravel()
    u, v = planes[48 * 64 :].reshape(2, -1)
    rows = np.append(planes[: 48 * 64], np.column_stack([u, v] if encoding == "nv12" else [v, u])).reshape(72, 64)
    message = SimpleNamespace(
        encoding=encoding, width=64, height=48, step=64 + padding, data=np.pad(rows, ((0, 0), (0, padding)))
    )
    assert np.abs(decode_image(message, "topic").astype(int) - COLOURS).max() <= 3


@pytest.mark.parametrize("codec", ["h264", "zstd", "16UC1; compressedDepth png", "nv24"])
def test_what_cannot_be_decoded_is_named_by_score_and_by_check(ipd, frames, tmp_path, codec):
    def change(entry):
        if codec == "nv24":
            return entry._replace(fields=entry.fields | {"encoding": codec})
        return entry._replace(type="sensor_msgs/msg/CompressedImage", fields={"format": codec, "data": np.arange(99)})

    bag, name = (
        write_bag(tmp_path / "a.mcap", with_real_images(frames, change)),
        re.search(r"[a-z]\w+(?= png|$)", codec)[0],
    )
    assert name in (said := ipd.refusal("score", bag, GIVEN)) and "damaged" not in said
    outcome = ipd("check", bag, GIVEN)
    assert outcome.status == 2 and re.search(f"Problem: .*{name}", outcome.out)


def test_a_video_topic_is_refused_by_name(ipd, frames, tmp_path):
    kind = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
    store_of("humble").register(get_types_from_msg("std_msgs/Header header\nuint8[] data", kind))
    bag = write_bag(
        tmp_path / "a.mcap", with_real_images(frames, lambda entry: Entry(entry.topic, kind, entry.stamp, {}))
    )
    assert f"/real/image_raw is video ({kind})" in ipd.refusal("score", bag, GIVEN)


def test_gazebos_picture_with_boxes_drawn_on_it_is_not_chosen(ipd, frames, tmp_path):
    real, names = (
        write_bag(tmp_path / "real.mcap", entries_of(frames, ["real"])),
        {"image_raw": "/rocks_image", "ground_truth": "/rocks"},
    )
    plain = list(entries_of(frames, ["sim"]))
    drawn = [entry._replace(topic=names.get(entry.topic.rpartition("/")[2], "/detections")) for entry in plain]
    assert "/rocks_image has boxes drawn" in ipd.refusal(
        "score", real, write_bag(tmp_path / "drawn.mcap", drawn), GIVEN
    )
    both = drawn + [entry._replace(topic="/camera") for entry in plain if entry.topic.endswith("image_raw")]
    assert ipd.json("score", real, write_bag(tmp_path / "both.mcap", both), GIVEN)["inputs"]["sim"].startswith(
        "/camera "
    )


def test_a_last_part_that_is_still_called_active(ipd, frames, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    for name, own in (("drive_0.bag", frames[:6]), ("drive_1.bag.active", frames[6:])):
        last = write_bag(drive / name, entries_of(own, layout="noetic"), "ros1", "noetic")
    assert_scores(ipd.json("score", drive, GIVEN), frames)
    last.write_bytes(re.sub(rb"(?s)(?<=index_pos=).{8}", bytes(8), last.read_bytes(), count=1))
    assert "rosbag reindex" in ipd.json("score", drive, GIVEN)["notes"][0]


@pytest.mark.parametrize("encoding", ["", "unknown"])
def test_sqlite_with_a_definition_of_no_encoding_under_an_odd_path(ipd, frames, tmp_path, encoding):
    (file,) = write_bag(tmp_path / "drive", entries_of(frames), "sqlite").glob("*.db3")
    with closing(sqlite3.connect(file)) as database, database:
        query = "UPDATE message_definitions SET encoding = ?, encoded_message_definition = ''"
        assert database.execute(f"{query} WHERE topic_type LIKE '%Image'", [encoding]).rowcount == 1
    assert_scores(ipd.json("score", file.parent.rename(tmp_path / "run #2 50%?"), GIVEN), frames)


def test_an_escape_code_in_a_name_stays_text(ipd, frames, folders, tmp_path):
    bag = write_bag(tmp_path / "a.mcap", entries_of(frames, ["real"], prefix="/\x1b[2Jcam"))
    (folders[0] / "images/\x1b[2J.heic").touch()
    for words in (("check", bag), ("score", bag), ("check", *folders, GIVEN), ("score", *folders, GIVEN)):
        assert "\\x1b[2J" in (said := "".join(ipd(*words)[1:])) and "\x1b" not in said


def test_the_manuals_line_records_with_options_that_every_distribution_has():
    """Humble has no MCAP plugin and no --topics, and later ones take no bare topics."""
    (line,) = re.findall(r"^ros2 bag record .*", (Path(__file__).parents[2] / "docs/field-test.md").read_text(), re.M)
    output, _, by_pattern, pattern = shlex.split(line)[3:]
    topics = [
        "/camera/image_raw",
        "/camera/camera_info",
        "/camera/pose",
        "/tf",
        "/tf_static",
        "/camera/image_raw/theora",
    ]
    assert (output, by_pattern) == ("-o", "-e") and [name for name in topics if re.search(pattern, name)] == topics[:-1]


def test_check_takes_folders_and_draws_their_labels(ipd, folders, frames, tmp_path):
    outcome = ipd("check", *folders, GIVEN)
    assert outcome.status == 0 and "12 frames can be scored" in outcome.out and "contact_sheet.jpg" in outcome.out
    assert ipd("check", *folders, GIVEN, "--out", "look.png").status == 0
    sheet, scale = cv2.imread(str(tmp_path / "look.png")), 476 / 320
    for top, half in ((22, frames[0].real), (404, frames[0].sim)):
        left, upper = np.rint(half.truth[:, :2] * scale).astype(int).T
        assert (sheet[top + upper, left] == (120, 220, 80)).all()


def test_check_says_what_score_refuses_and_still_draws_a_sheet(ipd, lunar, folders, tmp_path):
    rewritten = folders[0] / "labels/frame0.txt"
    rewritten.write_text(rewritten.read_text().replace("0 ", "5 ", 1).replace("\n0 ", "\n6 ", 1))
    for sources in (folders, (lunar[0], lunar[1], "--sim-labels", tmp_path / "none")):
        outcome = ipd("check", *sources)
        assert outcome.status == 2 and ipd.refusal("score", *sources).strip() in outcome.out
        (tmp_path / "contact_sheet.jpg").unlink()
