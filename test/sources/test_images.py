import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from bagging import entries_of, image_entry, write_bag
from frames import assert_scores, write_folders

from ros2_ipd.errors import FrameError
from ros2_ipd.sources.images import decode_image, decompress

BGR = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GREY, OPAQUE = BGR[..., 0].copy(), np.full((6, 10, 1), 255, np.uint8)
WIDE = GREY.astype(np.uint16) * 13
LOSSLESS = {
    "mono8": (GREY, GREY),
    "8UC1": (GREY, GREY),
    "mono16": (WIDE, WIDE),
    "16UC1": (WIDE, WIDE),
    "bgr8": (BGR, BGR),
    "8UC3": (BGR, BGR),
    "rgb8": (BGR[..., ::-1], BGR),
    "rgb16": (BGR[..., ::-1].astype(np.uint16) * 9, BGR.astype(np.uint16) * 9),
    "bgra8": (np.dstack([BGR, OPAQUE]), BGR),
    "8UC4": (np.dstack([BGR, OPAQUE]), BGR),
    "rgba8": (np.dstack([BGR[..., ::-1], OPAQUE]), BGR),
}


def message(pixels, encoding, padding=0, big_endian=False):
    rows = np.frombuffer((pixels.byteswap() if big_endian else pixels).tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    size = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return SimpleNamespace(**size, encoding=encoding, is_bigendian=int(big_endian), data=rows.tobytes())


@pytest.mark.parametrize("encoding", LOSSLESS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (6, False), (3, True)])
def test_every_encoding_gives_the_same_picture(encoding, padding, big_endian):
    stored, picture = LOSSLESS[encoding]
    assert np.array_equal(decode_image(message(stored, encoding, padding, big_endian), "test"), picture)


@pytest.mark.parametrize("encoding", LOSSLESS)
def test_pixels_are_those_of_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", reason="needs cv_bridge").CvBridge()
    sent = message(LOSSLESS[encoding][0], encoding)
    wanted = "passthrough" if encoding[0].isdigit() or "mono" in encoding else "bgr16" if "16" in encoding else "bgr8"
    try:
        theirs = bridge.imgmsg_to_cv2(sent, wanted)
        assert theirs.shape[:2] == GREY.shape and theirs.dtype == LOSSLESS[encoding][0].dtype
    except Exception as error:  # beside OpenCV 5, whose type codes differ, it manages grey only
        pytest.skip(f"this cv_bridge cannot decode {encoding}: {type(error).__name__}")
    assert np.array_equal(decode_image(sent, "test"), theirs[..., :3] if theirs.ndim == 3 else theirs)


@pytest.mark.parametrize("order", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("compressed", [False, True])
def test_red_stays_red_in_each_bayer_order(order, compressed):
    mosaic = np.tile(np.array([{"r": 200, "g": 90, "b": 20}[cell] for cell in order], np.uint8).reshape(2, 2), (4, 4))
    packed = SimpleNamespace(format=f"bayer_{order}8; png compressed ", data=cv2.imencode(".png", mosaic)[1])
    assert decode_image(packed if compressed else message(mosaic, f"bayer_{order}8"), "test")[3, 3].tolist() == [
        20,
        90,
        200,
    ]


@pytest.mark.parametrize(
    ("encoding", "order"), [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")]
)
def test_yuv(encoding, order):
    red = np.array([{"y": 81, "u": 90, "v": 240}[cell] for cell in order], np.uint8)  # ITU-R BT.601
    assert decode_image(message(np.tile(red, (4, 3)).reshape(4, 6, 2), encoding), "test")[0, 0] == pytest.approx(
        [0, 0, 255], abs=2
    )


@pytest.mark.parametrize(
    ("kind", "picture"), [("png", BGR), ("rgb8; png compressed bgr8", BGR), ("mono16; png compressed", WIDE)]
)
def test_compressed_images(kind, picture):
    assert np.array_equal(
        decode_image(SimpleNamespace(format=kind, data=cv2.imencode(".png", picture)[1]), "test"), picture
    )


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (message(GREY.astype(np.float32), "32FC1"), "as depth does"),
        (message(GREY, "h264"), "not supported"),
        (message(GREY, "rgb8"), "do not make an image"),
        (
            SimpleNamespace(
                format="jpeg", data=cv2.imencode(".jpg", np.kron(GREY, np.eye(30, dtype=np.uint8)))[1][:900]
            ),
            "cut short",
        ),
    ],
)
def test_bad_images_name_their_fault(sent, cause):
    with pytest.raises(FrameError, match=cause):
        decode_image(sent, "test")


def test_a_huge_image_is_refused_from_its_header():
    png = bytearray(cv2.imencode(".png", GREY)[1])
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(FrameError, match="60000x60000"):
        decompress(bytes(png), "test")


@pytest.mark.parametrize("bits", [10, 12])
def test_one_bit_depth_holds_for_the_stream(ipd, frames, tmp_path, bits):
    """The first frame is dark, and must stay dark."""
    eight = [frames[0].changed("real", image=frames[0].real.image // 16), *frames[1:]]
    wide = [
        frame.changed("real", image=np.rint(frame.real.image * ((2**bits - 1) / 255)).astype(np.uint16))
        for frame in eight
    ]
    plain = ipd.json("score", *write_folders(tmp_path / "eight", eight), "--predictions")
    result = ipd.json("score", *write_folders(tmp_path / "wide", wide), "--predictions")
    assert (result["settings"]["real_bits"], result["settings"]["sim_bits"]) == (bits, 8)
    assert result["breakdown"]["brightness"] == plain["breakdown"]["brightness"]
    forced = ipd.json("score", tmp_path / "wide/real", tmp_path / "wide/sim", "--predictions", "--real-bits", 16)
    assert list(forced["breakdown"]["brightness"]) == ["0 to 31"]


def test_a_frame_past_the_stated_depth_is_counted(ipd, frames, tmp_path):
    entries = list(entries_of(frames))
    entries[0] = image_entry(entries[0].topic, entries[0].stamp, np.full((240, 320), 4000, np.uint16), "mono16")
    result = ipd.json("score", write_bag(tmp_path / "a.mcap", entries), "--predictions", "--real-bits", 10)
    assert_scores(result, frames[1:], {"over_bit_depth": 1})
