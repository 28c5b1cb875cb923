"""The sparse parts of the pairing, against dense tables."""

import tracemalloc

import numpy as np
import pytest
from box_scenes import SIZE, box_scene, precision_and_recall
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ros2_ipd import pair_boxes
from ros2_ipd.pairing.assignment import UNPAIRED, PairOdds, best_matching
from ros2_ipd.pairing.layout import NEIGHBOURS, X, Y, lay_out


@pytest.mark.parametrize("ties", [False, True])
def test_the_matching_has_the_greatest_sum(ties):
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 25, 2)
        table = rng.normal(2, 3, shape) * (rng.random(shape) < rng.uniform(0.02, 0.5))
        table = table.round() if ties else table
        sparse, gains = csr_array(table), table.clip(0, None)
        partner = best_matching(PairOdds(sparse.indptr.astype(int), sparse.indices.astype(int), sparse.data, shape[1]))
        paired = np.flatnonzero(partner != UNPAIRED)
        chosen = table[paired, partner[paired]]
        assert len(set(partner[paired])) == len(paired) and (chosen > 0).all()
        assert chosen.sum() == pytest.approx(gains[linear_sum_assignment(gains, maximize=True)].sum())


@pytest.mark.parametrize("rocks", [6, 40, 600])
def test_neighbours_are_those_of_a_kd_tree(rocks):
    boxes = box_scene(rocks, rocks)[0]
    table, _, neighbours = lay_out(boxes, np.zeros(len(boxes), int), *map(float, SIZE), SIZE[1] / SIZE[0])
    centres = table[:, [X, Y]]
    assert np.array_equal(neighbours, KDTree(centres).query(centres, min(NEIGHBOURS + 1, len(boxes)))[1][:, 1:])


def test_thousands_of_rocks_need_no_table_of_all_pairs():
    real, sim, truth = box_scene(0, 4000)
    pair_boxes(*box_scene(0, 400)[:2], SIZE)  # compiles
    tracemalloc.start()
    try:
        pairs = pair_boxes(real, sim, SIZE).pairs
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(real) * len(sim) * real.itemsize / 4
    assert min(precision_and_recall([(pairs, truth)])) > 0.9
