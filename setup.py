"""The pip build. Where ROS has wheels, it runs the CMake project that colcon uses against them."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
WITH_ROS = sys.platform == "linux" and platform.machine() == "x86_64" and sys.version_info < (3, 15)
ROS_WHEELS = (
    "rclpy[fastrtps]==9.1.2",
    *(f"{name}==5.5.1" for name in ("sensor-msgs", "diagnostic-msgs", "nav-msgs", "std-srvs")),
)
BORROWED = ("vision_msgs", "tf2_msgs")  # standard messages that no wheel has


class BuildMessages(build_ext):
    """Adds the generated messages, the node executables and the shared files to the wheel."""

    def run(self) -> None:
        staged = Path(self.build_temp).resolve() / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        cmake_install(HERE, staged)
        generated = next(staged.glob("lib/python*/*-packages/ros2_ipd"))
        package = (HERE if self.editable_mode else Path(self.build_lib)) / "ros2_ipd"
        shutil.rmtree(package / "msg", ignore_errors=True)
        shutil.copytree(generated / "msg", package / "msg", ignore=shutil.ignore_patterns("__pycache__"))
        for library in generated.glob("*.so"):
            shutil.copy(library, package)
        files = [*staged.glob("share/**/*"), *staged.glob("lib/ros2_ipd/*")]
        for name in BORROWED:
            # Only a real one has a share folder: ours leaves none, so a reinstall never trusts it.
            if not Path(sys.prefix, "share", name).exists():
                cmake_install(HERE / "cmake" / name, staged)
                files += staged.glob(f"lib/python*/*-packages/{name}/**/*")
        for file in [*files, *staged.glob("lib/*.so")]:
            if file.is_file() and file.suffix != ".pyc":
                self.distribution.data_files.append((str(file.parent.relative_to(staged)), [str(file)]))
        if self.editable_mode:  # an editable wheel leaves data files out unless they are already there
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


def cmake_install(source: Path, staged: Path) -> None:
    """Build against the wheels in pip's build environment, whatever ROS the shell has sourced."""
    import ament_package

    wheels = str(Path(ament_package.__file__).parents[4])
    environment = {**os.environ, "AMENT_PREFIX_PATH": wheels, "CMAKE_PREFIX_PATH": wheels}
    for name in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH"):
        kept = [
            entry
            for entry in environment.get(name, "").split(os.pathsep)
            if entry and not entry.startswith("/opt/ros/")
        ]
        environment[name] = os.pathsep.join(kept)
    with tempfile.TemporaryDirectory() as build:
        options = [f"-DPython3_EXECUTABLE={sys.executable}", f"-DCMAKE_INSTALL_PREFIX={staged}", "-DBUILD_TESTING=OFF"]
        subprocess.run(["cmake", "-S", source, "-B", build, "-GNinja", *options], env=environment, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "install"], env=environment, check=True)


requirements = [line for line in (HERE / "requirements.txt").read_text().splitlines() if line and line[0] != "#"]
marker = 'sys_platform == "linux" and platform_machine == "x86_64" and python_version < "3.15"'
setup(
    install_requires=[*requirements, *(f"ros-{wheel}; {marker}" for wheel in ROS_WHEELS)],
    data_files=[],
    ext_modules=[Extension("ros2_ipd._messages", [])] if WITH_ROS else [],
    cmdclass={"build_ext": BuildMessages},
)
