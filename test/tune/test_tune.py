import pytest
from frames import render_frames, write_folders

from ros2_ipd.settings.rendering import Effects

QUICK = ("--image-size", 480, "--trials", 9)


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


def test_it_says_so_when_nothing_helped(ipd, lunar):
    found = ipd.json("tune", lunar[1], lunar[1], "--frames", 6, "--image-size", 480, "--trials", 0)
    assert not found["helped"] and found["effects"] == Effects().model_dump() and "Nothing" in found["verdict_text"]


def test_it_cannot_win_by_blinding_the_detector(ipd, tmp_path):
    folders = write_folders(tmp_path, render_frames(4, Effects(blur=12)))
    assert "misses most real rocks" in ipd.refusal("tune", *folders, *QUICK)


@pytest.mark.parametrize(
    ("text", "cause"), [("blurr: 1", "Did you mean 'blur'?"), ("blur: 1,5", "blur is '1,5'"), ("format: 2", "format")]
)
def test_a_bad_effects_file(ipd, lunar, tmp_path, text, cause):
    (tmp_path / "effects.yaml").write_text(text)
    assert cause in ipd.refusal("score", *lunar, "--sim-effects", tmp_path / "effects.yaml")
