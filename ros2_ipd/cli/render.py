"""ipd render"""

from contextlib import closing
from pathlib import Path

from pydantic import Field

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.rendering import BundleSettings, Effects, SimulatorSettings, Sun
from ros2_ipd.settings.twin import TwinSettings

INPUTS = {"scene", "camera", "poses", *SimulatorSettings.model_fields}


class Options(Effects, Sun, SimulatorSettings, BundleSettings):
    out: Path = Field(description="Folder for the data set. Run again to carry on.")
    scene: str = Field(
        "lunar", description="A scene YAML, a mesh, a folder of meshes, an SDF world, lunar, lunar:SEED or cubes."
    )
    count: int | None = Field(
        None, ge=1, le=200_000, description="Frames. Default: 100, or all that --poses or cubes has."
    )
    width: int = Field(640, ge=1, description="Pixels. cubes is this wide and this high.")
    height: int = Field(480, ge=1, description="Pixels.")
    camera: Path | None = Field(None, description="A ROS calibration YAML, in place of --width and --height.")
    rectified: bool = Field(False, description="Render the calibration's rectified view.")
    poses: Path | None = Field(None, description="Optical poses, as in the poses.csv of `ipd extract`. Default: arcs.")


def run(options: Options) -> int:
    import numpy as np

    from ros2_ipd.camera.calibrated import camera_from
    from ros2_ipd.camera.calibration import read_calibration
    from ros2_ipd.camera.pinhole import Camera
    from ros2_ipd.camera.pose_files import read_poses
    from ros2_ipd.datasets.data_set import claim_folder, write_missing_frames
    from ros2_ipd.datasets.frame_files import bundle_files
    from ros2_ipd.datasets.recipe import Recipe
    from ros2_ipd.datasets.rendered_set import ShotRenderer, pose_inputs, render_inputs
    from ros2_ipd.datasets.shots import plan_shots
    from ros2_ipd.limits import check_grid
    from ros2_ipd.render.scene_file import is_built_in
    from ros2_ipd.simulators.gazebo.worlds import is_world_file

    camera = Camera.centred(options.width, options.height, float(options.width), np.eye(4))
    if options.camera:
        camera = camera_from(read_calibration(options.camera), np.eye(4), options.rectified)
    check_grid(camera.width, camera.height, options.factor)
    poses = read_poses(options.poses) if options.poses else None
    if is_world_file(options.scene) and not poses:
        raise IpdError("An SDF world needs --poses.")
    shots = plan_shots(options.scene, camera, options, options.count, poses)
    twin = TwinSettings(**options.model_dump(include=set(TwinSettings.model_fields)))

    recipe = Recipe(
        settings=options.model_dump(mode="json", exclude={"out", "count", *INPUTS}),
        names=options.model_dump(mode="json", include=INPUTS),
        inputs=render_inputs(twin, camera, has_poses=poses is not None),
        file_inputs=pose_inputs(poses, options.poses) if poses and options.poses else {},
        defaults={name: field.default for name, field in Options.model_fields.items()},
        reads_files=bool(options.camera or options.poses) or not is_built_in(options.scene),
    )
    with closing(ShotRenderer(twin, options.factor)) as renderer:
        renderer.load(shots[0])  # a bad scene fails before the folder is claimed
        written = len(bundle_files(options.out))  # an earlier run may have had a larger --count
        frames = renderer.plan(
            shots if written <= len(shots) else plan_shots(options.scene, camera, options, written, poses)
        )
        claim_folder(options.out, recipe, frames)
        write_missing_frames(options.out, frames[: len(shots)], "Rendering")
    print(f"{options.out} holds {len(bundle_files(options.out))} frames.")
    return 0
