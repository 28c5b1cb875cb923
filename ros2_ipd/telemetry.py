"""Switch off the downloads and telemetry of the libraries. Call it before importing them."""

import os
import sys

import platformdirs

CACHE = platformdirs.user_cache_path("ros2_ipd")


def stay_offline() -> None:
    """Affect this process and its children only, and leave the user's own settings files alone."""
    (CACHE / "ultralytics").mkdir(parents=True, exist_ok=True)
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="0",
        YOLO_VERBOSE="0",
        YOLO_CONFIG_DIR=str(CACHE / "ultralytics"),
        ULTRALYTICS_SAFE_LOAD="1",
        ORT_DISABLE_TELEMETRY="1",
    )
    # OpenVINO reports its import through this package, and falls back to a stub when it is absent.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
