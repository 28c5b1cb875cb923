"""Time and peak memory at ten times the frames, rocks, pixels, models and triangles."""

import shutil
from pathlib import Path

import trimesh
from bagging import entries_of, write_bag
from box_scenes import SIZE, box_scene
from frames import START, STEP, Frame, Half, write_folders
from inputs import drive
from measure import IPD, command, row, seconds_and_megabytes, shown

from ros2_ipd.detect.detector import SHIPPED_MODEL


def compare(what: str, small: list[object], large: list[object]) -> None:
    row(
        what,
        " → ".join(
            f"{shown(time)}, {memory:.0f} MB"
            for time, memory in (seconds_and_megabytes([*IPD, *words]) for words in (small, large))
        ),
    )


def run(scratch: Path) -> None:
    bags = [write_bag(scratch / f"{count}.mcap", entries_of(drive(count, 640, 400))) for count in (200, 2000)]
    runs = [bag.with_suffix("") for bag in bags]
    scoring = [["score", bag, "--predictions"] for bag in bags]
    compare("`ipd score --predictions`, a bag of 200 → 2,000 frames", *scoring)
    compare("… with `--out`", *([*words, "--out", run] for words, run in zip(scoring, runs, strict=True)))
    compare("… with `--unpaired`", *([*words, "--unpaired"] for words in scoring))
    compare("… `ipd live --play`", *(["live", "--play", bag, "--predictions"] for bag in bags))
    compare("… `ipd check`", *(["check", bag, "--predictions", "--out", scratch] for bag in bags))
    compare("… `ipd report`", *(["report", run] for run in runs))
    others = [shutil.copytree(run, run.with_suffix(".copy")) for run in runs]
    compare(
        "… `ipd compare --out`",
        *(["compare", *two, "--out", two[0] / "compared"] for two in zip(runs, others, strict=True)),
    )

    folders, image = [], drive(1, *SIZE)[0].sim.image
    for rocks in (120, 1200):
        scenes = [box_scene(seed, rocks)[:2] for seed in range(10)]
        frames = [
            Frame(START + k * STEP, *(Half(image, side, side + 1) for side in scene)) for k, scene in enumerate(scenes)
        ]
        folders.append(write_folders(scratch / f"rocks{rocks}", frames))
    compare("… 10 frames of 100 → 1,000 rocks", *(["score", *pair, "--predictions"] for pair in folders))

    pairs = {size: write_folders(scratch / f"pixels{size[0]}", drive(40, *size)) for size in ((608, 384), (1936, 1216))}
    command(*IPD, "score", *pairs[608, 384], "--no-cache")  # converts the model
    compare(
        "`ipd score`, 40 pairs of 608×384 → 1936×1216", *(["score", *pair, "--no-cache"] for pair in pairs.values())
    )
    models = [word for k in range(10) for word in ("--model", shutil.copy(SHIPPED_MODEL, scratch / f"model{k}.pt"))]
    compare("… 1 → 10 models", *(["score", *pairs[608, 384], "--no-cache", *some] for some in (models[:2], models)))

    render = ["render", "--count", 3, "--scene"]
    sizes = ((608, 384), (1936, 1216))
    compare(
        "`ipd render`, 3 frames of 608×384 → 1936×1216",
        *([*render, "lunar:3000", "--width", w, "--height", h, "--out", scratch / f"w{w}"] for w, h in sizes),
    )
    compare(
        "… `ipd export --format ply`",
        *(["export", scratch / f"w{w}", "--format", "ply", "--out", scratch / f"ply{w}"] for w, _ in sizes),
    )
    for rings in (160, 500):
        trimesh.creation.uv_sphere(count=(rings, rings)).export(scratch / f"{rings}.ply")
    command(*IPD, *render, scratch / "160.ply", "--out", scratch / "warm")  # compiles what a bare mesh needs
    compare(
        "`ipd render` of 0.1 → 1 million triangles",
        *([*render, scratch / f"{rings}.ply", "--out", scratch / f"t{rings}"] for rings in (160, 500)),
    )
