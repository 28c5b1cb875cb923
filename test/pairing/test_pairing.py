import json
from itertools import product

import numpy as np
import pytest
from box_scenes import SIZE, box_scene, precision_and_recall

from ros2_ipd import IpdError, pair_boxes
from ros2_ipd.boxes import Boxes
from ros2_ipd.pairing.published import pair_as_published
from ros2_ipd.pairing.stream import StreamPairer, pair_by_id


def pairs_of(real, sim, size=SIZE, **options):
    return {tuple(pair) for pair in pair_boxes(real, sim, size, **options).pairs.tolist()}


def squares(centres, side=60):
    return np.hstack([np.subtract(centres, side / 2), np.add(centres, side / 2)])


def same_order(count):
    return {(k, k) for k in range(count)}


@pytest.fixture(scope="module")
def cases(polar):
    return json.loads((polar / "pairing_cases.json").read_text())


def judged(cases, pair):
    found = [pair(np.array(case["real"]), np.array(case["sim"])).pairs.tolist() for case in cases]
    return precision_and_recall(
        ([pair for pair in pairs if pair not in case["uncertain"]], set(map(tuple, case["pairs"])))
        for pairs, case in zip(found, cases, strict=True)
    )


def test_polar_precision_and_recall(cases):
    assert min(judged(cases, lambda real, sim: pair_boxes(real, sim, SIZE))) >= 0.99


def test_the_published_method_does_as_published(cases):
    assert 0.9 < min(judged(cases[::8], pair_as_published)) < 0.995


def test_unrelated_terrains_are_refused(cases):
    refused = [
        bool(pair_boxes(a["real"], b["sim"], SIZE).refusal)
        for a, b in product(cases[::4], cases[1::4])
        if {a["name"][:2], b["name"][:2]} not in ({a["name"][:2]}, {"04", "01"}, {"04", "05"})
        and min(len(a["real"]), len(b["sim"])) >= 8
    ]
    assert len(refused) > 500 and np.mean(refused) >= 0.97


@pytest.mark.parametrize("rocks", [10, 40, 200])
def test_unrelated_generated_scenes_are_refused(rocks):
    outcomes = [pair_boxes(box_scene(seed, rocks)[0], box_scene(seed + 500, rocks)[1], SIZE) for seed in range(40)]
    assert np.mean([outcome.refusal != "" and outcome.pairs.shape == (0, 2) for outcome in outcomes]) >= 0.97


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 0.985),
        ({"error": 2}, 0.975),
        ({"roll": 0.8}, 0.98),
        ({"roll": np.pi}, 0.98),
        ({"dropped": 0.3, "spurious": 0.2}, 0.95),
        ({"rocks": 1200}, 0.98),
    ],
)
def test_generated_scenes(options, least):
    scenes = [box_scene(seed, **options) for seed in range(1000, 1002 if "rocks" in options else 1100)]
    assert min(precision_and_recall((pair_boxes(real, sim, SIZE).pairs, truth) for real, sim, truth in scenes)) >= least


@pytest.mark.parametrize("seed", range(20))
def test_order_and_scale_change_nothing(seed):
    real, sim, _ = box_scene(seed, rocks=5 + 3 * seed)
    rng, plain = np.random.default_rng(seed), pairs_of(real, sim)
    a, b = rng.permutation(len(real)), rng.permutation(len(sim))
    assert {(a[i], b[j]) for i, j in pairs_of(real[a], sim[b])} == plain
    assert pairs_of(real * 2, sim / 4, (3872, 2432), sim_image_size=(484, 304)) == plain
    assert len({i for i, _ in plain}) == len({j for _, j in plain}) == len(plain)


@pytest.mark.parametrize(
    ("scale", "shift", "size"), [((0.33, 0.53), (0, 0), (640, 640)), ((0.5, 0.5), (0, 180), (968, 968))]
)
def test_another_aspect_ratio_as_a_stretch_or_a_crop(scale, shift, size):
    scenes = [box_scene(seed) for seed in range(20)]
    found = [
        (pair_boxes(real, sim * (scale * 2) + shift * 2, SIZE, sim_image_size=size).pairs, truth)
        for real, sim, truth in scenes
    ]
    assert min(precision_and_recall(found)) > 0.97


def test_collinear_rocks():
    along = np.array([200, 330, 620, 700, 1010, 1400, 1490, 1700])
    real = squares(np.column_stack([along, 300 + along / 4]))
    assert pairs_of(real, real * 0.93 + 110) == same_order(8)


def test_a_regular_grid_pairs_if_it_lines_up_and_is_refused_half_a_cell_off():
    grid = squares(np.array(list(product(range(-500, 2500, 200), range(-500, 1800, 200)))))

    def visible(boxes):
        return boxes[(boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < SIZE).all(axis=1)]

    real = visible(grid)
    assert pairs_of(real, real + 6) == same_order(len(real))
    row = squares([(x, 600) for x in range(200, 1800, 200)])
    assert pair_boxes(row[1:-1], row[1:] - (100, 0, 100, 0), SIZE).refusal == "pairing_ambiguous"


def test_a_rock_labelled_twice_pairs_once():
    real, sim, truth = box_scene(3, dropped=0, spurious=0)
    found = pairs_of(np.vstack([real, real[:2] + 0.5]), sim)
    assert {(i % len(real), j) for i, j in found} == truth and len(found) == len(truth)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_few_rocks_that_line_up(count):
    real = squares([(400, 500), (900, 300), (1300, 800), (700, 1000)][:count])
    assert pairs_of(real, real + 8) == same_order(count)


def test_a_lone_rock_needs_the_recent_transform():
    lone, shift = squares([(900, 600)]), np.array([150, 60] * 2)
    assert pair_boxes(lone, lone + shift, SIZE).refusal
    pair, crowd = StreamPairer("geometry"), box_scene(0)[0]
    pair(0, Boxes.of(crowd), Boxes.of(crowd + shift), SIZE, SIZE)
    decoy = np.vstack([lone, lone + shift])
    assert pair(10**8, Boxes.of(lone), Boxes.of(decoy), SIZE, SIZE).pairs.tolist() == [[0, 1]]
    assert pair(10**12, Boxes.of(lone), Boxes.of(lone + shift), SIZE, SIZE).refusal


def test_a_toss_up_is_refused():
    assert not pairs_of(squares([(900, 600)]), squares([(875, 600), (925, 600)]))


def test_only_boxes_of_one_class_pair():
    real = box_scene(1)[0]
    both, classes = np.vstack([real, real + 3]), ["rock"] * len(real) + ["shadow"] * len(real)
    found = pairs_of(both, both[::-1] + 40, real_classes=classes, sim_classes=classes[::-1])
    assert found == {(k, len(both) - 1 - k) for k in range(len(both))}


def test_empty_frames_are_no_refusal():
    for real, sim in (([], []), ([], squares([(9, 9)])), (squares([(9, 9)]), np.empty((0, 4)))):
        outcome = pair_boxes(real, sim, SIZE)
        assert outcome.pairs.shape == (0, 2) and not outcome.refusal


@pytest.mark.parametrize("boxes", [[[0, 0, np.nan, 5]], [[9, 0, 1, 5]], [[1, 2, 3]], np.ones((5001, 4))])
def test_bad_boxes_are_refused(boxes):
    with pytest.raises(IpdError):
        pair_boxes(boxes, [[0, 0, 5, 5]], SIZE)


def test_the_size_ratio_is_measured_after_registration():
    real = box_scene(5, rocks=40, dropped=0, spurious=0)[0]
    centres, halves = (real[:, :2] + real[:, 2:]) / 2 * 0.8 + 150, (real[:, 2:] - real[:, :2]) / 2 * 0.8 * 1.4
    assert pair_boxes(real, np.hstack([centres - halves, centres + halves]), SIZE).size_ratio == pytest.approx(
        1.4, rel=0.05
    )


def test_pairing_by_id():
    boxes = squares([(100, 100), (300, 100), (500, 400)])
    pairing = pair_by_id(Boxes.of(boxes, ids=["a", "b", "c"]), Boxes.of(boxes, ids=["c", "x", "a"]))
    assert pairing.pairs.tolist() == [[0, 2], [2, 0]]
    with pytest.raises(IpdError, match="an id of its own"):
        pair_by_id(Boxes.of(boxes), Boxes.of(boxes))
