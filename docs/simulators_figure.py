"""Draws simulators.png: one lunar scene from each of three simulators."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from ros2_ipd.render.demo import SCENE, rover_camera
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.simulators.twin import Twin

DOCS = Path(__file__).parent
SIMULATORS = {
    "built in": "builtin",
    "Gazebo": "gazebo",
    "Mitsuba": f"{DOCS}/../examples/mitsuba_simulator.py:PathTracer",
}
GREEN, WHITE = (120, 220, 80), (255, 255, 255)

panels = []
for title, simulator in SIMULATORS.items():
    with closing(Twin(TwinSettings(scene=SCENE, simulator=simulator, colour=True))) as twin:
        view = twin.render(rover_camera(30, 480, 300))
    panels.append(panel := view.image.copy())
    for x0, y0, x1, y1 in view.truth.xyxy.round().astype(int).tolist():
        cv2.rectangle(panel, (x0, y0), (x1 - 1, y1 - 1), GREEN)
    cv2.putText(panel, title, (8, 290), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 2, cv2.LINE_AA)
cv2.imwrite(str(DOCS / "simulators.png"), np.hstack(panels), [cv2.IMWRITE_PNG_COMPRESSION, 9])
