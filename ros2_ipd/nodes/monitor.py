"""The monitor: frames in; the running IPD, diagnostics, files and a page out."""

import copy
import os
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ros2_ipd.errors import describe_error
from ros2_ipd.msg import IpdFrame, IpdStatus, RunState
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.shell import FRAME_HISTORY, IpdNode, latched, main
from ros2_ipd.report.health import fidelity_health
from ros2_ipd.report.server import serve_page
from ros2_ipd.run.folder import RunFolder
from ros2_ipd.run.live import LiveRun, Progress
from ros2_ipd.run.result import Result, figure, make_result, summary_text
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.stats.window import Level

SCORER_SILENT, LAST_FRAMES, LOG_EVERY = 4.0, 3.0, 1.0  # seconds
SHARE_OF_A_CORE = 0.04  # for working out the figures


class Monitor(IpdNode[MonitorSettings]):
    def __init__(self) -> None:
        super().__init__("monitor", MonitorSettings)
        settings = self.settings
        self.run = LiveRun(RunFolder(settings.out or self._new_folder()), settings)
        self.run.tally.partial = bool(settings.sources)
        self.get_logger().info(f"Results go to {self.run.folder.path}")
        self._statuses = self.create_publisher(IpdStatus, "ipd/status", latched())
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lock = threading.Lock()  # against the page's threads
        self.scorer: Progress | None = None
        self._heard_at = self._next_status = self._logged_at = self._diagnosed_at = time.monotonic()
        self._finished_at: float | None = None
        self._stale, self._disk_trouble = False, ""
        self._publish_status()
        self.create_subscription(IpdFrame, "ipd/frame", self._hear_frame, latched(FRAME_HISTORY))
        self.create_subscription(RunState, "ipd/run", self._hear_run, latched())
        self.create_service(Trigger, "ipd/save", lambda _, response: self._serve(response, reset=False))
        self.create_service(Trigger, "ipd/reset", lambda _, response: self._serve(response, reset=True))
        self._server = serve_page(settings.page_host, settings.page_port, self._page) if settings.page_port else None
        if self._server:
            self.get_logger().info(f"The live page is at http://{settings.page_host}:{settings.page_port}/")
        self.every(0.05, self._tick)

    def _new_folder(self) -> Path:
        parent = Path(os.environ.get("ROS_HOME", Path.home() / ".ros"), "ipd", self.get_namespace().strip("/"))
        parent.mkdir(parents=True, exist_ok=True)
        if self.settings.resume and (runs := sorted(parent.glob("*/state.json.gz"))):
            return runs[-1].parent
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))

    def _hear_frame(self, message: IpdFrame) -> None:
        with self._lock:
            self.run.hear(convert.progress_of(message.run), convert.score_of(message))
        self._stale = True

    def _hear_run(self, message: RunState) -> None:
        progress = convert.progress_of(message)
        with self._lock:
            self.run.hear(progress)
        self._stale |= progress != self.scorer
        self.scorer, self._heard_at = progress, time.monotonic()

    def _tick(self) -> None:
        now = time.monotonic()
        if self._stale and now >= self._next_status:
            self._publish_status()
            self._next_status = now + min(0.25, (time.monotonic() - now) / SHARE_OF_A_CORE)
            name = "ipd" if self.result["agreement"] is None else "agreement"
            if self.result[name] is not None and now - self._logged_at > LOG_EVERY:
                self._logged_at = now
                title = "IPD" if name == "ipd" else "Agreement"
                total = f"{title} {figure(self.result, name)} over {self.result['frames']} frames"
                self.get_logger().info(f"{total}; window {self._window[name] or 0:.3f} {self.run.window.level.name}")
        if now - self._diagnosed_at > 0.5:
            self._diagnosed_at = now
            self._publish_diagnostics()
        if self.run.unsaved and self.run.folder.due:
            self._save(report=False)
        if self.scorer and self.scorer.finished and self.settings.sources:
            self._finished_at = self._finished_at or now
            if self.run.bookmark.sequence >= self.scorer.sequence or now - self._finished_at > LAST_FRAMES:
                self.run.give_up_on(self.scorer.sequence)
                self.run.tally.partial = False
                self.done.set()

    def _publish_status(self) -> None:
        self._stale = False
        self.result: Result = make_result(self.run.tally)
        self._window = self.run.window.update()
        self._statuses.publish(
            convert.status_message(self.result, self._window, int(self.run.window.level), self._header())
        )

    def _health(self) -> dict[str, tuple[Level, str]]:
        silent = time.monotonic() - self._heard_at > SCORER_SILENT
        trouble = self._disk_trouble or ("The scorer is silent." if silent else self.scorer and self.scorer.trouble)
        return {
            "fidelity": fidelity_health(self.result, self._window, self.run.window.level, self.settings),
            "input": (Level.WARN, trouble) if trouble else (Level.OK, "Frames are being matched."),
        }

    def _publish_diagnostics(self) -> None:
        figures = (
            "verdict",
            "ipd",
            "noise_floor",
            "paired_ipd",
            "bias",
            "agreement",
            "pairs",
            "unpaired_real",
            "unpaired_sim",
        )
        values = {
            "fidelity": {name: self.result[name] for name in figures}
            | {f"window_{name}": self._window[name] for name in ("ipd", "agreement")},
            "input": {name: self.result[name] for name in ("frames", "refused_frames")} | self.result["skipped"],
        }
        statuses = [
            DiagnosticStatus(
                level=bytes([level]),
                name=f"{self.get_namespace().rstrip('/')}/ipd: {name}".lstrip("/"),
                message=message,
                hardware_id=self.result["inputs"].get("real", ""),
                values=[KeyValue(key=key, value=str(value)) for key, value in values[name].items()],
            )
            for name, (level, message) in self._health().items()
        ]
        self._diagnostics.publish(DiagnosticArray(header=self._header(), status=statuses))

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())

    def _save(self, report: bool, reset: bool = False) -> None:
        """A full disk is reported, and costs nothing if it is mended before the end."""
        try:
            with self._lock:
                self.run.reset() if reset else self.run.save(report)
            self._disk_trouble = ""
        except OSError as error:
            self._disk_trouble = f"Cannot save. {describe_error(error)}"
            self.get_logger().error(self._disk_trouble, throttle_duration_sec=10)

    def _serve(self, response: Any, reset: bool) -> Any:
        self._save(report=True, reset=reset)
        self._publish_status()
        response.success, response.message = (
            not self._disk_trouble,
            self._disk_trouble or f"Saved to {self.run.folder.path}",
        )
        return response

    def _page(self) -> str:
        from ros2_ipd.report.page import render_page

        with self._lock:
            tally = copy.deepcopy(self.run.tally)
        health = self._health()
        level, message = health["fidelity"]
        return render_page(
            tally, make_result(tally), {"level": level.name, "message": message, "trouble": health["input"][1]}
        )

    def close(self) -> None:
        # Ctrl-C reaches the scorer too, and it still has frames to finish and skips to count.
        deadline = min(time.monotonic() + LAST_FRAMES, self._heard_at + SCORER_SILENT + LAST_FRAMES)
        while self.scorer and not self._finished_at and time.monotonic() < deadline:
            if self.scorer.stopped and self.run.bookmark.sequence >= self.scorer.sequence:
                break
            self.executor.spin_once(timeout_sec=0.05)
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._publish_status()
        if self.run.has_data:
            self.run.save(report=True)
        self.run.folder.close()


class LoggingMonitor(Monitor):
    """Under `ros2 launch`, nothing else prints the result."""

    def close(self) -> None:
        super().close()
        if self.run.has_data:
            self.get_logger().info(summary_text(self.result))


if __name__ == "__main__":
    main(LoggingMonitor)
