"""A .pt model on torch: for CUDA, and for machines without OpenVINO."""

import threading
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.detect.checkpoint import load_checkpoint


class _Job(NamedTuple):
    image: Pixels
    answer: Future[list[Floats]]


class TorchNetwork:
    """Images that threads bring while a batch runs go together in the next batch."""

    backend = "torch"
    fixed_shape: tuple[int, int] | None = None

    def __init__(self, path: Path, device: str, half: bool) -> None:
        network, self.facts = load_checkpoint(path)
        self.precision = "f16" if half else "f32"
        processor = torch.cuda.get_device_name() if device == "cuda" else torch.backends.cpu.get_cpu_capability()
        self.runtime = f"{torch.__version__} on {processor}"
        self._device, self._type = device, torch.float16 if half else torch.float32
        # Left on, these give 32-bit convolutions on CUDA the 10-bit fractions of TF32.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        # Boxes decoded in 16 bits would be a quarter of a pixel off, so the head stays in 32.
        *body, head = network.to(device).get_submodule("model").children()
        for layer in body:
            layer.to(self._type)
        head.register_forward_pre_hook(lambda _, inputs: ([level.float() for level in inputs[0]], *inputs[1:]))
        self._network = network
        self._waiting: list[_Job] = []
        self._running = threading.Lock()

    def __call__(self, image: Pixels) -> list[Floats]:
        answer: Future[list[Floats]] = Future()
        self._waiting.append(_Job(image, answer))
        with self._running:
            if not answer.done():
                taken = [self._waiting.pop() for _ in range(len(self._waiting))]
                self._waiting += [job for job in taken if job.image.shape != image.shape]
                batch = [job for job in taken if job.image.shape == image.shape]
                try:
                    outputs = self._infer([job.image for job in batch])
                except BaseException as error:  # the other threads of the batch must hear of it too
                    for job in batch:
                        job.answer.set_exception(error)
                else:
                    for place, job in enumerate(batch):
                        job.answer.set_result([output[place] for output in outputs])
        return answer.result()

    @torch.inference_mode()
    def _infer(self, images: list[Pixels]) -> list[Floats]:
        pixels = torch.from_numpy(np.stack([np.atleast_3d(image) for image in images])).to(self._device)
        outputs = self._network(pixels.permute(0, 3, 1, 2).expand(-1, self.facts.channels, -1, -1).to(self._type) / 255)
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
