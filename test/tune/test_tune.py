from pathlib import Path

import numpy as np
import pytest
from frames import render_frames, write_folders
from ruamel.yaml import YAML

from ros2_ipd.settings.rendering import Effects

QUICK = ("--image-size", 480, "--trials", 9)
NO_SEARCH = ("--image-size", 320, "--trials", 0)
RELEASED_EFFECTS = Path(__file__).parents[1] / "released/0.1.0/tuned/effects.yaml"
NEUTRAL = Effects().model_dump()


def test_hidden_effects_are_found_and_apply_to_scoring(ipd, tmp_path):
    folders = write_folders(tmp_path, render_frames(20, Effects(exposure=0.6, blur=1.4, read_noise=0.015)))
    found = ipd.json("tune", *folders, *QUICK, "--out", tmp_path / "out")
    assert found["helped"] and found["fit_frames"] + found["held_out_frames"] == 18
    assert (
        found["after"]["ipd"] < 0.3 * found["before"]["ipd"]
        and found["after"]["paired_ipd"] < found["before"]["paired_ipd"]
    )
    assert next(iter(found["mattered"])) == "blur" and found["effects"]["blur"] == pytest.approx(1.4, abs=0.4)
    plain, tuned = (
        ipd.json("score", *folders, *QUICK[:2], *more)
        for more in ((), ("--sim-effects", tmp_path / "out/effects.yaml"))
    )
    assert tuned["ipd"] < 0.3 * plain["ipd"] and tuned["settings"]["effects"] == found["effects"]


@pytest.fixture(scope="module")
def slightly_darker():
    """A real camera that gives the search something to try, and enough frames for a noise floor on half of them."""
    return render_frames(28, Effects(exposure=0.9), width=320, height=200)


def carelessly_labelled(frames, side, seed):
    """Each true box slips by an eighth of its size, in a direction of its own."""
    rng, changed = np.random.default_rng(seed), []
    for frame in frames:
        truth = getattr(frame, side).truth
        slips = (truth[:, 2:] - truth[:, :2]) / 8 * rng.choice([-1, 1], (len(truth), 2))
        changed.append(frame.changed(side, truth=truth + np.tile(slips, 2)))
    return changed


def test_a_gap_in_the_labels_is_not_mended_by_effects(ipd, tmp_path, slightly_darker):
    frames = carelessly_labelled(slightly_darker, "real", seed=0)
    found = ipd.json("tune", *write_folders(tmp_path, frames), *NO_SEARCH, "--out", tmp_path / "out")
    assert found["before"]["ipd"] > found["before"]["noise_floor"]
    assert found["verdict_text"].startswith("Nothing helped") and not found["helped"]
    assert found["tried"] != NEUTRAL and found["effects"] == NEUTRAL
    assert YAML().load(tmp_path / "out/effects.yaml") == {"format": 2, **NEUTRAL}


def test_there_is_nothing_to_mend_where_the_gap_is_within_noise(ipd, tmp_path, slightly_darker):
    frames = carelessly_labelled(carelessly_labelled(slightly_darker, "real", seed=0), "sim", seed=1)
    found = ipd.json("tune", *write_folders(tmp_path, frames), *NO_SEARCH)
    assert 0 < found["before"]["ipd"] <= found["before"]["noise_floor"]
    assert found["verdict_text"].startswith("Nothing to mend") and not found["helped"]
    assert found["tried"] != NEUTRAL and found["effects"] == NEUTRAL


def test_effects_that_release_0_1_0_wrote_apply_to_scoring(ipd, tmp_path):
    written = YAML().load(RELEASED_EFFECTS)
    del written["format"]
    folders = write_folders(tmp_path, render_frames(4, Effects(**written)))
    plain = ipd.json("score", *folders, "--image-size", 480)
    tuned = ipd.json("score", *folders, "--image-size", 480, "--sim-effects", RELEASED_EFFECTS)
    assert tuned["settings"]["effects"] == NEUTRAL | written
    assert tuned["mean_iou_real"] == plain["mean_iou_real"] and tuned["ipd"] < 0.5 * plain["ipd"]


def test_it_cannot_win_by_blinding_the_detector(ipd, tmp_path):
    folders = write_folders(tmp_path, render_frames(4, Effects(blur=12)))
    assert "misses most real rocks" in ipd.refusal("tune", *folders, *QUICK)


@pytest.mark.parametrize(
    ("text", "cause"), [("blurr: 1", "Did you mean 'blur'?"), ("blur: 1,5", "blur is '1,5'"), ("format: 3", "format")]
)
def test_a_bad_effects_file(ipd, lunar, tmp_path, text, cause):
    (tmp_path / "effects.yaml").write_text(text)
    assert cause in ipd.refusal("score", *lunar, "--sim-effects", tmp_path / "effects.yaml")


def test_effects_that_fail_look_are_not_offered(ipd, tmp_path):
    """Each simulated picture is a negative, which no sensor mends, and the blur alone would lower the IPD."""
    frames = render_frames(8, Effects(blur=1.5), width=320, height=200)
    frames = [frame.changed("sim", image=255 - frame.sim.image) for frame in frames]
    found = ipd.json("tune", *write_folders(tmp_path, frames), *NO_SEARCH)
    assert "fail `look`" in found["verdict_text"] and found["effects"] == NEUTRAL and not found["helped"]


def test_a_twins_settings_are_not_ignored_without_a_scene(ipd, lunar):
    assert "Give --scene too" in ipd.refusal("tune", *lunar, "--simulator", "gazebo")


def test_effects_are_not_put_on_a_picture_twice(ipd, lunar):
    both = ("--effects-file", RELEASED_EFFECTS, "--sim-effects", RELEASED_EFFECTS)
    for command in ("score", "live"):
        assert "Give one" in ipd.refusal(command, *[lunar[0]] * (command == "score"), "--scene", "cubes", *both)
