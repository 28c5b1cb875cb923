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
    answer: Future[Floats]


class TorchNetwork:
    """Images that threads bring while a batch runs go together in the next batch."""

    backend = "torch"
    fixed_shape: tuple[int, int] | None = None

    def __init__(self, path: Path, device: str, half: bool) -> None:
        network, self.names, self.image_size, self.stride = load_checkpoint(path)
        self.precision = "f16" if half else "f32"
        self._device, self._type = device, torch.float16 if half else torch.float32
        # Boxes decoded in 16 bits would be a quarter of a pixel off, so the head stays in 32.
        *body, head = network.to(device).get_submodule("model").children()
        for layer in body:
            layer.to(self._type)
        head.register_forward_pre_hook(lambda _, levels: ([level.float() for level in levels[0]],))
        self._network = network
        self._waiting: list[_Job] = []
        self._running = threading.Lock()

    def __call__(self, image: Pixels) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.append(_Job(image, answer))
        with self._running:
            if not answer.done():
                taken = [self._waiting.pop() for _ in range(len(self._waiting))]
                self._waiting += [job for job in taken if job.image.shape != image.shape]
                batch = [job for job in taken if job.image.shape == image.shape]
                pixels = torch.from_numpy(np.stack([np.atleast_3d(job.image) for job in batch])).to(self._device)
                try:
                    with torch.inference_mode():
                        levels = pixels.permute(0, 3, 1, 2).expand(-1, 3, -1, -1).to(self._type) / 255
                        outputs = self._network(levels).cpu().numpy()
                except Exception as error:  # the other threads of the batch must hear of it too
                    for job in batch:
                        job.answer.set_exception(error)
                else:
                    for job, output in zip(batch, outputs, strict=True):
                        job.answer.set_result(output)
        return answer.result()
