import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from frames import iou

from ros2_ipd.detect.detector import SHIPPED_MODEL, Detector
from ros2_ipd.detect.openvino_network import OpenVinoNetwork
from ros2_ipd.detect.torch_network import TorchNetwork
from ros2_ipd.settings.scoring import DetectorSettings


@pytest.fixture(scope="module")
def image(lunar):
    crowded = max(lunar[1].glob("labels/*"), key=lambda file: file.stat().st_size)
    return cv2.imread(str(lunar[1] / f"images/{crowded.stem}.png"))


@pytest.fixture(scope="module")
def stock():
    from ultralytics import YOLO

    return YOLO(SHIPPED_MODEL)


def assert_alike(found, wanted, least=0.98):
    assert len(wanted) > 5 and abs(len(found) - len(wanted)) <= 0.05 * len(wanted)
    assert np.mean([max(iou(box, other) for other in found) for box in wanted]) > least


def stock_boxes(model, image, **options):
    return model.predict(image, conf=0.25, iou=0.45, verbose=False, **options)[0].boxes.xyxy.cpu().numpy()


@pytest.mark.parametrize("backend", ["openvino", "torch"])
def test_boxes_are_those_of_stock_ultralytics(stock, image, backend):
    detector = Detector(DetectorSettings(backend=backend, precision="f32"))
    for size in ((480, 300), (1001, 333), (377, 801)):
        resized = cv2.resize(image, size)
        assert_alike(detector(resized).xyxy, stock_boxes(stock, resized, device="cpu"), least=0.96)
    assert np.array_equal(detector(image[..., 0]).xyxy, detector(image).xyxy)


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.7, 1, 0.9)])
def test_boxes_drawn_only_where_cells_score_are_those_of_the_whole_network(image, tint):
    """So low a confidence takes in cells along every edge, where the convolutions pad."""
    picture = (image[100:260, :224] * tint).astype(np.uint8)
    wanted = TorchNetwork(SHIPPED_MODEL, "cpu", half=False)(picture)[0]
    network = OpenVinoNetwork(SHIPPED_MODEL, Detector().describe()["model_sha256"], exact=True, confidence=1e-4)
    (found,) = network(np.ascontiguousarray(picture[..., 0]) if min(tint) == 1 else picture)
    scoring = found[4] > 1e-4
    finest = scoring[: 20 * 28].reshape(20, 28)
    assert all(edge.any() for edge in (finest[0], finest[-1], finest[:, 0], finest[:, -1])) and not finest.all()
    assert found[4] == pytest.approx(wanted[4], abs=1e-4)
    assert found[:4, scoring] == pytest.approx(wanted[:4, scoring], abs=0.01)


def test_a_grey_picture_in_a_model_that_does_not_start_with_a_convolution(image, tmp_path):
    class Sliced(torch.nn.Conv2d):
        def forward(self, pixels):
            return super().forward(pixels[..., ::2, ::2]).flatten(2)

    torch.onnx.export(Sliced(3, 5, 4, 4), (torch.zeros(1, 3, 64, 64),), tmp_path / "a.onnx", dynamo=False)
    network, picture = OpenVinoNetwork(tmp_path / "a.onnx", "", exact=True, confidence=0.25), image[100:164, :64].copy()
    assert network(picture[..., 0].copy())[0] == pytest.approx(network(picture)[0], abs=1e-5)


def test_the_default_path_agrees_with_stock_in_32_bits(stock, image):
    """That is 16 bits on CUDA, and on a CPU with bf16."""
    assert_alike(Detector()(image).xyxy, stock_boxes(stock, image, device="cpu"), least=0.95)


def test_half_precision_batches_agree_with_single_images(image):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    exact, half = (TorchNetwork(SHIPPED_MODEL, device, half) for half in (False, True))
    crops = [np.ascontiguousarray(image[100 : 196 + 32 * (k % 2), 40 * k : 40 * k + 96]) for k in range(6)]
    with ThreadPoolExecutor(6) as pool:
        for crop, (output,) in zip(crops, pool.map(half, crops), strict=True):
            (wanted,) = exact(crop)
            sure = wanted[4] > 0.1
            assert output.dtype == np.float32 and np.abs(output[4] - wanted[4]).max() < 0.02
            assert np.abs(output[:4, sure] - wanted[:4, sure]).max(initial=0) < 0.2


def test_threads_that_make_the_first_call_together_do_not_deadlock(tmp_path):
    script = """if True:
        import sys, numpy
        from concurrent.futures import ThreadPoolExecutor
        from ros2_ipd.detect.detector import Detector, DetectorSettings

        detector = Detector(DetectorSettings(backend="openvino", image_size=32))
        detector._network._compile((32, 32))
        sys.setswitchinterval(1e-6)
        print(len(list(ThreadPoolExecutor(4).map(detector, numpy.zeros((4, 32, 32), numpy.uint8)))))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path, timeout=60) == "4\n"


def test_letterboxing_adds_no_shift(image):
    """An odd height is padded unevenly, and scaled by a little more or less than the width."""
    detector, large = Detector(), cv2.resize(image, (1283, 805))
    small = cv2.resize(large, (640, 402))
    assert detector(large).xyxy == pytest.approx(detector(small).xyxy * ((1283 / 640, 805 / 402) * 2), abs=1e-3)


def test_more_than_300_rocks(image):
    assert len(Detector(DetectorSettings(image_size=1920, confidence=0.1))(np.tile(image[100:], (6, 4, 1)))) > 300


@pytest.mark.parametrize(
    ("kind", "options"),
    [("onnx", {"simplify": False}), ("onnx", {"simplify": False, "dynamic": True}), ("openvino", {})],
)
def test_exports_of_ultralytics(image, tmp_path, kind, options):
    from ultralytics import YOLO

    model = YOLO(shutil.copy(SHIPPED_MODEL, tmp_path))
    detector = Detector(DetectorSettings(model=model.export(format=kind, imgsz=480, **options), precision="f32"))
    assert detector.names == ["rock"] and detector.describe()["image_size"] == 480
    assert_alike(detector(image).xyxy, stock_boxes(model, image, imgsz=480, rect="dynamic" in options, device="cpu"))


def test_a_classic_checkpoint_and_its_onnx_export(image, tmp_path):
    if not importlib.util.find_spec("yolov5"):
        pytest.skip("needs the classic code: pip install --no-deps yolov5")
    cv2.imwrite(str(tmp_path / "a.png"), crop := image[100:292, :256])
    command = [sys.executable, Path(__file__).with_name("classic_yolov5.py"), tmp_path, tmp_path / "a.png"]
    subprocess.run(command, check=True, env={**os.environ, "YOLOV5_CONFIG_DIR": str(tmp_path)})
    assert b"models.yolo" in (tmp_path / "yolov5n.pt").read_bytes()
    wanted = np.load(tmp_path / "boxes.npy")[:, :4].clip(0, (256, 192, 256, 192))
    for name, backend in (("yolov5n.pt", "openvino"), ("yolov5n.pt", "torch"), ("classic.onnx", "auto")):
        detector = Detector(DetectorSettings(model=tmp_path / name, backend=backend, precision="f32"))
        assert_alike(detector(crop).xyxy, wanted, least=0.97)
    assert detector.names == ["0", "1"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_wrong_model_files_give_one_line_and_run_no_code(ipd, folders, tmp_path):
    torch.save({"model": Trap(str(tmp_path / "ran"))}, tmp_path / "zipped.pt")
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Trap(str(tmp_path / "ran")), 2))
    torch.save({"weight": torch.zeros(3)}, tmp_path / "tensors.pt")
    (tmp_path / "text.onnx").write_text("hello")
    (tmp_path / "notes.txt").write_text("hello")
    torch.onnx.export(torch.nn.Conv2d(3, 8, 1), (torch.zeros(1, 3, 64, 64),), tmp_path / "other.onnx", dynamo=False)
    for name in ("zipped.pt", "plain.pt", "tensors.pt", "text.onnx", "notes.txt", "other.onnx", "yolov5s.pt"):
        assert name in ipd.refusal("score", *folders, "--model", tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_the_shipped_detector_finds_real_rocks(ipd, polar):
    result = ipd.json("score", polar / "real", polar / "sim")
    assert result["mean_iou_real"] >= 0.55 and SHIPPED_MODEL.stat().st_size < 6e6
    assert (
        result["settings"].items()
        >= {"image_size": 640, "confidence": 0.25, "nms_iou": 0.45, "model": str(SHIPPED_MODEL)}.items()
    )


def test_training_on_a_folder_writes_a_model_that_scores(ipd, lunar, tmp_path):
    words = ("train", "detector", lunar[1], "--out", tmp_path, "--image-size", 480, "--start-from", SHIPPED_MODEL)
    assert ipd(*words, "--steps", 2).status == 0
    result = ipd.json("score", *lunar, "--model", tmp_path / "detector.pt", "--backend", "torch")
    assert result["mean_iou_sim"] > 0.2 and result["settings"]["image_size"] == 480
    assert "belongs to another run" in ipd.refusal(*words, "--steps", 3)


def test_training_crops_keep_boxes_on_their_rocks():
    from ros2_ipd.training.crops import Example, random_batch

    picture = np.zeros((120, 160), np.uint8)
    picture[50:80, 60:100] = 255
    images, targets, _ = random_batch(
        [Example(picture, np.array([[0.0, 60, 50, 100, 80]]))], 20, 256, np.random.default_rng(0)
    )
    for crop, (_, _, x, y, width, height) in zip(images, targets * 256, strict=True):
        green = crop[..., 1].astype(int)
        rows, columns = np.nonzero((green > green[int(y), int(x)] / 2) & (crop != 114).any(axis=2))
        assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == pytest.approx(
            (x - width / 2, y - height / 2, x + width / 2, y + height / 2), abs=1.5
        )


def test_a_signal_is_survived_after_detectors_are_freed_in_the_order_of_their_making():
    script = """
import gc, signal, numpy
from ros2_ipd.detect.detector import Detector
detectors = [Detector(), Detector()]
for detector in detectors:
    detector(numpy.zeros((48, 64), numpy.uint8))
while detectors:
    detector = detectors.pop(0)
    del detector
    gc.collect()
signal.signal(signal.SIGUSR1, lambda *_: print("heard"))
signal.raise_signal(signal.SIGUSR1)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "heard"
