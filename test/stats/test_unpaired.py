"""The figures of unpaired sets, on tables whose true gap is known."""

from dataclasses import replace

import numpy as np
import pytest
from dense_cpd import dense_cpd
from scipy.stats import wasserstein_distance
from unpaired_sets import (
    LARGE_AND_SPARSE,
    SMALL_AND_CROWDED,
    Camera,
    Scenes,
    judged,
    judged_table,
    scored_set,
    true_gap,
)

from ros2_ipd.settings.judging import CpdParameters
from ros2_ipd.stats.unpaired.cpd import contextualized_difference
from ros2_ipd.stats.unpaired.rock_set import RockSet

RUNS = 20


@pytest.mark.parametrize("crowding", ["touch", "frame"])
def test_other_scenes_are_not_blamed_on_the_camera(crowding):
    scenes = [replace(each, crowding=crowding) for each in (SMALL_AND_CROWDED, LARGE_AND_SPARSE)]
    runs = [judged(seed, 120, *scenes) for seed in range(100, 100 + RUNS)]
    assert min(run.unpaired.raw_ipd for run in runs) > 0.12
    assert sum(any(check.status == "fail" for check in run.checks.values()) for run in runs) <= 0.1 * RUNS
    assert sum(run.verdict == "within_noise" for run in runs) >= RUNS / 2


def test_other_scenes_cannot_hide_a_gap():
    worse = Camera(loss=0.285)
    gap = true_gap(SMALL_AND_CROWDED, Camera(), worse)
    runs = [judged(seed, 120, SMALL_AND_CROWDED, LARGE_AND_SPARSE, sim=worse) for seed in range(100, 100 + RUNS)]
    assert gap == pytest.approx(0.15, abs=0.005) and max(run.unpaired.raw_ipd for run in runs) < 0.1
    assert all(run.verdict == "gap" and abs(run.summary.ipd - gap) < 0.03 for run in runs)
    assert sum(run.summary.ipd_interval[0] <= gap <= run.summary.ipd_interval[1] for run in runs) >= 0.9 * RUNS


def test_a_few_simulated_rocks_that_stand_for_many_are_no_gap():
    runs = [judged(seed, 120, SMALL_AND_CROWDED, Scenes(side=40, rocks=(2, 8), clustered=0.1)) for seed in range(10)]
    assert sum(run.verdict == "gap" for run in runs) <= 1 and not any(run.verdict == "within_noise" for run in runs)


def test_what_the_simulated_set_lacks_is_named():
    run = judged(0, 150, Scenes(side=15, craters=0.05), Scenes(side=15, sides=(12, 150)))
    assert list(run.unpaired.uncovered)[:2] == [
        "nothing under 12 px, of the class 'rock'",
        "nothing of the class 'crater'",
    ]
    assert 0.55 < run.unpaired.matched_share < 0.75 and run.verdict == "sides_differ" and "under 12 px" in run.advice[0]


def test_with_most_rocks_uncovered_there_is_an_interval_and_no_verdict():
    run = judged(0, 150, Scenes(side=15), Scenes(side=25, sides=(20, 150)))
    assert run.verdict == "withheld" and "nothing under 20 px" in run.text and run.summary.ipd_interval
    apart = judged(0, 30, Scenes(side=10, sides=(5, 15)), Scenes(side=60, sides=(40, 150)))
    assert (apart.verdict, apart.summary.ipd, apart.unpaired.matched_share) == ("withheld", None, 0)


def test_a_rare_class_with_a_gap_of_its_own_fails():
    scenes = Scenes(craters=0.05)
    assert judged(0, 200, scenes, scenes).checks["classes"].status == "pass"
    check = judged(0, 200, scenes, scenes, sim=Camera(crater_loss=0.6)).checks["classes"]
    assert check.status == "fail" and "too hard in the class 'crater'" in check.text


def rescored(frames, score_of):
    for frame in frames:
        rocks = getattr(frame, frame.side)
        sides = np.sqrt((rocks.xyxy[:, 2:] - rocks.xyxy[:, :2]).prod(axis=1))
        yield replace(frame, **{frame.side: replace(rocks, score=np.where(rocks.labelled, score_of(sides), np.nan))})


def test_gaps_that_cancel_between_sizes_fail():
    rng = np.random.default_rng(0)
    real = rescored(scored_set(rng, "real", 100, Scenes()), lambda sides: np.where(sides > 20, 0.8, 0.5))
    sim = rescored(scored_set(rng, "sim", 100, Scenes()), lambda sides: np.where(sides > 20, 0.5, 0.8))
    run = judged_table([*real, *sim])
    assert (
        run.summary.ipd < 0.03
        and run.verdict == "sides_differ"
        and "too easy under 17 px" in run.checks["classes"].text
    )


def test_each_stream_of_a_campaign_is_held_against_its_own_set():
    def campaign(*losses):
        rng, sizes = np.random.default_rng(0), (40, 160, 160, 40) if losses[0] == losses[1] else (100,) * 4
        sets = zip((0, 0, 1, 1), ("real", "sim") * 2, sizes, losses, strict=True)
        return judged_table(
            [
                replace(frame, stream=stream)
                for stream, side, count, loss in sets
                for frame in scored_set(rng, side, count, Scenes(), Camera(loss=loss))
            ]
        )

    assert campaign(0, 0, 0.3, 0.3).verdict == "within_noise"
    cancelling = campaign(0, 0.3, 0.3, 0)
    assert (
        cancelling.checks["stretches"].status == "fail"
        and "too easy in stream 1" in cancelling.checks["stretches"].text
    )


def test_sizes_that_fall_between_the_simulated_ones_are_not_covered():
    rng = np.random.default_rng(0)
    real = scored_set(rng, "real", 60, Scenes(side=19, spread=0))
    sim = [frame for side in (17, 21) for frame in scored_set(rng, "sim", 60, Scenes(side=side, spread=0))]
    assert judged_table([*real, *sim]).verdict == "withheld"


def test_a_class_that_is_left_out_fails_whatever_its_scores():
    check = judged(0, 150, Scenes(craters=0.05), Scenes()).checks["coverage"]
    assert check.status == "fail" and "real rocks of the class 'crater'" in check.text


def test_false_detections_are_compared_by_their_rates():
    assert judged(0, 60, Scenes(), Scenes(), sim_frames=300).checks["false_detections"].status == "pass"
    assert judged(0, 60, Scenes(), Scenes(), sim=Camera(false_detections=4)).checks["false_detections"].status == "fail"


def test_people_s_error_in_the_real_boxes_is_no_gap():
    easy = Scenes(side=40)
    run = judged(0, 200, easy, easy, real=Camera(label_error=0.07))
    assert run.summary.ipd > 0.05 and run.verdict == "labels_too_coarse"


def test_one_view_seen_again_and_again_is_too_little():
    rng = np.random.default_rng(0)
    views = list(scored_set(rng, "real", 4, Scenes()))
    parked = [replace(views[number % 4], stamp=number) for number in range(200)]
    run = judged(0, 200, Scenes(), Scenes(), real_frames=parked)
    assert run.verdict == "too_little_data" and run.summary.blocks == 4


@pytest.mark.parametrize("parameters", [CpdParameters(), CpdParameters(21, 2.5, 0.6)])
def test_cpd_is_that_of_its_definition(parameters):
    rng = np.random.default_rng(0)
    real = list(scored_set(rng, "real", 25, Scenes(side=22, spread=0.7, clustered=0.6, craters=0.2)))
    sim = list(scored_set(rng, "sim", 30, Scenes(side=30, spread=0.7, clustered=0.4, craters=0.2), Camera(loss=0.2)))
    wanted, rocks = dense_cpd(real, sim, ("rock", "crater"), *parameters)
    found = contextualized_difference(RockSet(real, "real"), RockSet(sim, "sim"), parameters)
    assert found == pytest.approx((wanted, rocks), abs=1e-4) and 20 < rocks < sum(len(frame.real) for frame in real)


def test_raw_ipd_is_the_distance_between_the_sets_as_they_are():
    rng = np.random.default_rng(5)
    real, sim = (
        list(scored_set(rng, *each)) for each in (("real", 20, SMALL_AND_CROWDED), ("sim", 20, LARGE_AND_SPARSE))
    )
    ours = np.concatenate([frame.real.score[frame.real.labelled] for frame in real])
    theirs = np.concatenate([frame.sim.score[frame.sim.labelled] for frame in sim])
    raw = judged(5, 20, SMALL_AND_CROWDED, LARGE_AND_SPARSE).unpaired.raw_ipd
    assert raw == pytest.approx(wasserstein_distance(ours, theirs), abs=1e-4)
