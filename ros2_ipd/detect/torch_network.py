"""A .pt model on torch: for CUDA, and for machines without OpenVINO."""

import threading
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import torch

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.detect.checkpoint import load_checkpoint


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
        self._waiting: list[tuple[Pixels, Future[Floats]]] = []
        self._running = threading.Lock()

    def __call__(self, image: Pixels) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.append((image, answer))
        with self._running:
            if not answer.done():
                taken = [self._waiting.pop() for _ in range(len(self._waiting))]
                self._waiting += [job for job in taken if job[0].shape != image.shape]
                batch = [job for job in taken if job[0].shape == image.shape]
                pixels = torch.from_numpy(np.stack([np.atleast_3d(job[0]) for job in batch])).to(self._device)
                try:
                    with torch.inference_mode():
                        levels = pixels.permute(0, 3, 1, 2).expand(-1, 3, -1, -1).to(self._type) / 255
                        outputs = self._network(levels).cpu().numpy()
                except Exception as error:  # the other threads of the batch must hear of it too
                    for _, future in batch:
                        future.set_exception(error)
                else:
                    for (_, future), output in zip(batch, outputs, strict=True):
                        future.set_result(output)
        return answer.result()
