"""The monitor: frames in; the running IPD, diagnostics, files and a page out."""

import os
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from ros2_ipd.errors import describe_error
from ros2_ipd.live.health import Health, fidelity_health, input_health, log_line
from ros2_ipd.live.monitoring import LAST_FRAMES, MonitoredRun
from ros2_ipd.live.placement import DIAGNOSTICS, replay_namespace
from ros2_ipd.msg import IpdFrame, IpdStatus, RunState
from ros2_ipd.nodes import results
from ros2_ipd.nodes.recorded import read_any_format
from ros2_ipd.nodes.shell import FRAME_HISTORY, HISTORY, TICK, IpdNode, latched, main
from ros2_ipd.report.page import Banner, Contents
from ros2_ipd.report.server import LivePage, serve_page
from ros2_ipd.report.summary import summary_text
from ros2_ipd.run.result import Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec
from ros2_ipd.run.state import STATE
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.stats.window import Level

LOG_EVERY, DIAGNOSE_EVERY = 1.0, 0.5  # seconds
SHARE_OF_A_CORE = 0.06  # for working out the figures
LONGEST_PAUSE = 2.0  # seconds between two statuses, while frames come


class Monitor(IpdNode[MonitorSettings]):
    def __init__(self, gate_limit: float | None = None) -> None:
        super().__init__("monitor", MonitorSettings)
        settings = self.settings
        self._monitored = MonitoredRun(settings.out or self._default_folder(), settings, gate_limit)
        self.get_logger().info(f"Results go to {self._monitored.out}")
        self._statuses = self.create_publisher(IpdStatus, "ipd/status", latched())
        self._specs = self.create_publisher(String, "ipd/spec", latched())
        self._diagnostics = self.create_publisher(DiagnosticArray, DIAGNOSTICS, HISTORY)
        self._lock = threading.Lock()  # against the page's threads
        self._next_status = self._logged_at = time.monotonic()
        self._published_spec = Spec()
        self._stale, self._disk_trouble = False, ""
        self._publish_status()
        self.create_subscription(IpdFrame, "ipd/frame", self._on_frame, latched(FRAME_HISTORY), raw=True)
        self.create_subscription(RunState, "ipd/run", self._on_heartbeat, latched())
        self.create_service(Trigger, "ipd/save", lambda _, response: self._serve(response, reset=False))
        self.create_service(Trigger, "ipd/reset", lambda _, response: self._serve(response, reset=True))
        self._page = LivePage(self._page_contents, self._banner)
        self._server = serve_page(settings.page_host, settings.page_port, self._page) if settings.page_port else None
        if self._server:
            self.get_logger().info(f"The live page is at http://{settings.page_host}:{settings.page_port}/")
        self.every(TICK, self._tick)
        self.every(DIAGNOSE_EVERY, self._publish_diagnostics)

    def _default_folder(self) -> Path:
        namespace = self.get_namespace().removesuffix(replay_namespace(self.settings.graph_id)).strip("/")
        parent = Path(os.environ.get("ROS_HOME", Path.home() / ".ros"), "ipd", namespace)
        parent.mkdir(parents=True, exist_ok=True)
        if self.settings.resume and (runs := sorted(parent.glob(f"*/{STATE}"))):
            return runs[-1].parent
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))

    def _on_frame(self, data: bytes) -> None:
        message = read_any_format(data, IpdFrame)
        progress = results.progress_of(message.run)
        with self._lock:
            self._monitored.on_frame(results.frame_of(message, progress.stream), progress)
        self._stale = True

    def _on_heartbeat(self, message: RunState) -> None:
        progress = results.progress_of(message)
        self._stale |= progress != self._monitored.scorer or bool(self._monitored.frames_without_simulator)
        with self._lock:
            self._monitored.on_heartbeat(progress)

    def _tick(self) -> None:
        monitored, now = self._monitored, time.monotonic()
        if self._stale and now >= self._next_status:
            started = time.thread_time()  # and not the clock, or a busy machine would hear from it least
            self._publish_status()
            self._next_status = now + min(LONGEST_PAUSE, (time.thread_time() - started) / SHARE_OF_A_CORE)
            if now - self._logged_at > LOG_EVERY and (line := log_line(self.result, monitored.windows.first)):
                self._logged_at = now
                self.get_logger().info(line)
        if monitored.unsaved and monitored.run.save_is_due:
            self._save(report=False)
        if monitored.replay_has_ended():
            self.done.set()

    def _publish_status(self, result: Result | None = None) -> None:
        run, windows = self._monitored.run, self._monitored.windows
        self._stale, self.result = False, result or run.result()
        windows.update(run.terms, [task.name for task in run.spec.tasks])
        alarm = max(windows.worst.level, Level.WARN if self._monitored.frames_without_simulator else Level.OK)
        self._statuses.publish(results.status_message(self.result, windows.first, alarm, self._header()))
        if run.spec != self._published_spec:
            self._published_spec = run.spec
            self._specs.publish(String(data=run.spec.model_dump_json()))

    def _health(self) -> dict[str, Health]:
        monitored = self._monitored
        trouble = monitored.scorer.trouble if monitored.scorer else ""
        if monitored.scorer_is_silent:
            trouble = "The scorer is silent."
        return {
            "fidelity": fidelity_health(
                self.result, monitored.windows, self.settings, monitored.frames_without_simulator
            ),
            "input": input_health(self.result, self._disk_trouble or trouble),
        }

    def _publish_diagnostics(self) -> None:
        prefix = f"{self.get_namespace()}/ipd".lstrip("/")
        health = {f"{prefix}: {name}": health for name, health in self._health().items()}
        self._diagnostics.publish(
            results.diagnostics_message(health, self.result.inputs.get("real", ""), self._header())
        )

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())

    def _save(self, report: bool, reset: bool = False) -> None:
        """A full disk is reported, and costs nothing if it is mended before the end."""
        try:
            with self._lock:
                if reset:
                    self._monitored.reset()
                else:
                    self._monitored.save(report)
            self._disk_trouble = ""
        except OSError as error:
            self._disk_trouble = f"Cannot save. {describe_error(error)}"
            self.get_logger().error(self._disk_trouble, throttle_duration_sec=10)

    def _serve(self, response: Any, reset: bool) -> Any:
        self._save(report=True, reset=reset)
        self._publish_status()
        response.success = not self._disk_trouble
        response.message = self._disk_trouble or f"Saved to {self._monitored.out}"
        return response

    @property
    def run(self) -> Run:
        return self._monitored.run

    def _page_contents(self) -> Contents:
        with self._lock:
            return Contents.of(self.run, self.result, final=False)

    def _banner(self) -> Banner:
        fidelity, inputs = self._health().values()
        return Banner(fidelity.level.name, fidelity.message, inputs.message)

    def close(self) -> None:
        monitored, deadline = self._monitored, time.monotonic() + LAST_FRAMES
        while monitored.expects_more and time.monotonic() < deadline:
            self.executor.spin_once(timeout_sec=TICK)
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._publish_status(monitored.save(report=True, final=True) if monitored.run.has_data else None)
        monitored.run.close()


class LoggingMonitor(Monitor):
    """Under `ros2 launch`, nothing else prints the result."""

    def close(self) -> None:
        super().close()
        if self._monitored.run.has_data:
            self.get_logger().info(summary_text(self.result))


if __name__ == "__main__":
    main(LoggingMonitor)
