"""Networks of each kind that ultralytics runs. Their weights are random, and set to find a few dozen boxes."""

import torch

SIDE = 256


def make_model(layout, path, image, channels=3, classes=2):
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    kinds = {"seg": tasks.SegmentationModel, "pose": tasks.PoseModel, "obb": tasks.OBBModel}
    kind = tasks.RTDETRDetectionModel if "rtdetr" in layout else kinds.get(layout.split("-")[-1], tasks.DetectionModel)
    network = kind(f"{layout}.yaml", ch=channels, nc=classes, verbose=False)
    pixels = torch.nn.functional.interpolate(torch.from_numpy(image).permute(2, 0, 1)[None] / 255, (SIDE, SIDE))
    pixels, head = torch.cat([pixels, pixels.flip(3)])[:, :channels], network.model[-1]
    network.eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):  # so that the signal does not die away from layer to layer
            layer.train().momentum = 1.0
    branches = [branch for name in ("cv3", "one2one_cv3") for branch in getattr(head, name, None) or ()]
    hooks = [branch[-1].register_forward_hook(_lift_the_strongest) for branch in branches]
    with torch.no_grad():
        network(pixels)
    for hook in hooks:
        hook.remove()
    network.names, network.args = dict(enumerate(("rock", "crater")[:classes])), {}
    task = {"seg": "segment", "pose": "pose", "obb": "obb"}.get(layout.split("-")[-1], "detect")
    torch.save({"model": network.eval(), "train_args": {"imgsz": SIDE, "task": task}}, path)
    return path


def _lift_the_strongest(layer, _inputs, logits):
    layer.weight *= 4
    layer.bias[:] = -1 - torch.quantile(4 * (logits - layer.bias[:, None, None]), 0.985)
