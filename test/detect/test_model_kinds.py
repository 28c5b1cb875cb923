"""Each kind of model gives the boxes and the masks that stock ultralytics gives."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from frames import iou
from model_zoo import SIDE, make_model

from ros2_ipd import IpdError
from ros2_ipd.detect.detector import SHIPPED_MODEL, Detector
from ros2_ipd.detect.torch_network import TorchNetwork
from ros2_ipd.settings.scoring import DetectorSettings

ONNX = {"format": "onnx", "simplify": False}
KINDS = {
    "one channel": ("yolov5n", 1, "openvino", None),
    "a P2 head": ("yolov8n-p2", 3, "openvino", None),
    "segmentation": ("yolov8n-seg", 3, "openvino", None),
    "YOLO11 segmentation on torch": ("yolo11n-seg", 3, "torch", None),
    "YOLO26 on torch": ("yolo26n", 1, "torch", None),
    "pose": ("yolov8n-pose", 3, "torch", None),
    "RT-DETR": ("yolov8n-rtdetr", 3, "torch", None),
    "pose, converted": ("yolov8n-pose", 3, "openvino", None),
    "YOLO26, converted": ("yolo26n", 3, "openvino", None),
    "RT-DETR, converted": ("yolov8n-rtdetr", 3, "openvino", None),
    "an end-to-end export": ("yolo26n-seg", 3, "auto", ONNX | {"nms": False}),
    "an export with NMS and masks": ("yolov8n-seg", 3, "auto", ONNX | {"nms": True, "conf": 0.25, "iou": 0.45}),
}


@pytest.fixture(scope="module")
def image(lunar):
    grey = cv2.resize(cv2.imread(str(lunar[1] / "images/frame0.png")), (401, 263))
    return (grey * (0.8, 1, 0.9)).astype(np.uint8)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_agrees_with_stock(image, tmp_path, kind):
    from ultralytics import YOLO

    layout, channels, backend, export = KINDS[kind]
    path = make_model(layout, tmp_path / "model.pt", image, channels)
    path = YOLO(path).export(imgsz=SIDE, **export) if export else path
    confidence = 0.02 if "rtdetr" in layout else 0.25
    given = image if channels == 3 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]
    (stock,) = YOLO(path).predict(given, conf=confidence, iou=0.45, retina_masks=True, device="cpu", verbose=False)
    found = Detector(DetectorSettings(model=path, backend=backend, precision="f32", confidence=confidence), 0.01)(image)

    wanted = stock.boxes.xyxy.numpy().clip(0, (401, 263) * 2)
    assert len(wanted) > 5 and abs(len(found) - len(wanted)) <= 0.03 * len(wanted)
    apart = np.abs(wanted[:, None] - found.xyxy).max(axis=2) + np.abs(stock.boxes.conf.numpy()[:, None] - found.scores)
    rows, same = apart.argmin(axis=1), apart.min(axis=1) < 0.1
    assert same.mean() > 0.95
    assert list(found.classes[rows[same]]) == [stock.names[int(number)] for number in stock.boxes.cls[same]]
    assert (found.outlines is None) == (stock.masks is None)
    if stock.masks is not None:
        ours = np.array([outline.mask((401, 263)) for outline in found.outlines[rows[same]]])
        theirs = stock.masks.data.numpy()[same] > 0
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.98


def test_a_model_with_no_upright_boxes_is_refused_by_name(image, tmp_path):
    with pytest.raises(IpdError, match="no upright boxes: it ends in OBB"):
        Detector(DetectorSettings(model=make_model("yolov8n-obb", tmp_path / "obb.pt", image), backend="torch"))


def test_candidates_above_a_threshold_are_what_that_threshold_gives(lunar):
    image = cv2.imread(str(lunar[1] / "images/frame0.png"))
    candidates = Detector(faintest=0.05).candidates(image)
    for confidence in (0.05, 0.5):
        alone = Detector(DetectorSettings(confidence=confidence))(image)
        assert 0 < len(alone) == (candidates.scores > confidence).sum()
        assert min(map(iou, alone.xyxy, candidates.xyxy)) > 0.9999
    assert len(alone) < len(candidates)


def test_every_thread_of_a_batch_hears_that_its_copy_to_the_device_failed():
    network = TorchNetwork(SHIPPED_MODEL, "cpu", half=False)
    network._device, together = "cuda:99", threading.Barrier(4)

    def call(_):
        together.wait()
        with pytest.raises((RuntimeError, AssertionError)):
            network(np.zeros((32, 32), np.uint8))

    with network._running:
        pool = ThreadPoolExecutor(4)
        calls = [pool.submit(call, number) for number in range(4)]
        while len(network._waiting) < 4:
            pass
    assert [each.result(timeout=20) for each in calls] == [None] * 4


def test_32_bits_on_torch_are_not_tf32():
    torch.backends.cudnn.allow_tf32 = True
    TorchNetwork(SHIPPED_MODEL, "cpu", half=False)
    assert not torch.backends.cudnn.allow_tf32


def test_a_gpu_that_cannot_run_torch_leaves_the_cpu_and_a_note(monkeypatch, tmp_path, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert Detector().describe()["backend"] == "openvino" and "no kernel image" in caplog.text
