"""Real photographs against copies of themselves, which is as good as a simulator can be."""

import json
from collections import defaultdict

import cv2
import numpy as np
from frames import yolo_text
from simulated_drives import with_error

ROCKS = ("rock", "boulder")
LARGEST_SHIFT, NOISE, EXPOSURE, LABEL_ERROR = 6, 2.0, 1.05, 0.065  # pixels, grey levels, a factor, a share of the box


def write_copies(source, root, seed):
    """`source` has a Roboflow export in COCO. Its labels count as exact, and the real side's get people's error."""
    rng, coco = np.random.default_rng(seed), json.loads((source / "_annotations.coco.json").read_text())
    rocks = {category["id"] for category in coco["categories"] if category["name"].lower() in ROCKS}
    boxes = defaultdict(list)
    for label in coco["annotations"]:
        if label["category_id"] in rocks:
            boxes[label["image_id"]].append(label["bbox"])
    for folder in ("real/images", "real/labels", "sim/images", "sim/labels"):
        (root / folder).mkdir(parents=True)
    for entry in coco["images"]:
        photograph, size = cv2.imread(str(source / entry["file_name"])), (entry["width"], entry["height"])
        corners, sides = np.hsplit(np.reshape(boxes[entry["id"]], (-1, 4)).astype(float), 2)
        xyxy, shift = np.hstack([corners, corners + sides]), rng.integers(-LARGEST_SHIFT, LARGEST_SHIFT + 1, 2)
        # By whole pixels, since interpolation is a blur, and one that the detector notices.
        moved = cv2.warpAffine(photograph, np.column_stack([np.eye(2), shift]), size, borderMode=cv2.BORDER_REFLECT)
        copy = (EXPOSURE * moved + NOISE * rng.standard_normal(moved.shape, np.float32)).clip(0, 255).round()
        for side, image, labels in (
            ("real", photograph, with_error(xyxy, LABEL_ERROR, rng)),
            ("sim", copy.astype(np.uint8), xyxy + np.tile(shift, 2)),
        ):
            labels = labels.clip(0, size * 2)
            cv2.imwrite(str(root / side / f"images/{entry['id']}.bmp"), image)
            text = yolo_text(labels[(labels[:, 2:] > labels[:, :2]).all(axis=1)], size)
            (root / side / f"labels/{entry['id']}.txt").write_text(text)
    return root / "real", root / "sim"
