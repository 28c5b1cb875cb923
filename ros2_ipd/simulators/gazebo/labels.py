"""Rocks as Gazebo's segmentation camera knows them. Its box camera's boxes are a pixel short, and have no ids."""

from collections.abc import Sequence
from itertools import cycle
from xml.etree.ElementTree import Element

import numpy as np

from ros2_ipd.arrays import Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError
from ros2_ipd.outlines import from_instances
from ros2_ipd.render.extents import empty_extents, grow_extents, grow_extents_through_lens, visible_boxes
from ros2_ipd.render.resampling import Resampling
from ros2_ipd.simulators.gazebo.sdf import add_system

LABELS = range(254, 0, -1)  # 0 is the background. A world's own labels count up from it, so these count down.
INSTANCE_BITS = 16


class RockLabels:
    """Each rock has a label of its own while they last. After that, Gazebo numbers the models that share one."""

    def __init__(self, models: Sequence[Element], classes: Sequence[str]) -> None:
        names = sorted(set(classes))
        if len(names) > len(LABELS):
            raise IpdError(f"The scene has {len(names)} classes, and Gazebo tells {len(LABELS)} apart.")
        allotted = {name: LABELS[place :: len(names)] for place, name in enumerate(names)}
        labels = {name: cycle(own) for name, own in allotted.items()}
        self.are_shared = any(classes.count(name) > len(own) for name, own in allotted.items())
        self._classes = np.full(256, "", object)
        for model, name in zip(models, classes, strict=True):
            self._classes[label := next(labels[name])] = name
            for part in list(model.iter("visual")) or [model]:  # a model's label does not reach the models in it
                add_system(part, "Label", {"label": label})

    def boxes(self, segments: Pixels, camera: Camera) -> Boxes:
        """Around the visible pixels. The last channel is the label, and the others count the models that share it."""
        low, high, label = segments.astype(np.int32).transpose(2, 0, 1)
        key = label << INSTANCE_BITS | high << 8 | low
        begins_a_run = np.diff(key, axis=1, prepend=-1) != 0
        keys = np.unique(key[begins_a_run])
        extents = empty_extents(len(keys))
        classes = self._classes[keys >> INSTANCE_BITS].astype(str)
        places = np.searchsorted(keys, key).astype(np.int32)
        seen = np.arange(len(keys), dtype=np.int32), 0, places, 1, extents
        lens = Resampling.of(camera) if camera.lens else None
        if lens:
            grow_extents_through_lens(*seen, classes != "", lens.targets, (camera.width, camera.height))
        else:
            grow_extents(*seen)
        boxes = visible_boxes([extents], classes)
        shown = boxes.ids.astype(int)
        return from_instances(
            Boxes.of(boxes.xyxy, boxes.classes, ids=keys[shown]),
            shown + 1,
            lambda: lens.picture(places.astype(np.float32) + 1, blend=False) if lens else places + 1,
        )
