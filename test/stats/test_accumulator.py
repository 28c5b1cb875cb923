import pickle

import numpy as np
import pytest
from scipy.stats import wasserstein_distance
from score_streams import DRIVES, drive, rocks, seen, truth

from ros2_ipd import IpdAccumulator, IpdError


def random_frames(seed, count):
    rng = np.random.default_rng(seed)
    return [seen(rng, rocks(rng, rng.integers(0, 12), 0.05)) for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_figures_match_scipy_however_the_stream_is_split(seed):
    frames, rng = random_frames(seed, 3**seed + 5), np.random.default_rng(seed)
    parts = [IpdAccumulator() for _ in range(4)]
    for frame in frames:
        parts[rng.integers(4)].add(*frame)
    for part in parts[1:]:
        parts[0].merge(part)
    real, sim = np.hstack(frames)
    summary = parts[0].summary()
    assert summary.pairs == len(real)
    assert summary.ipd == pytest.approx(wasserstein_distance(real, sim), abs=1e-4)
    assert summary.paired_ipd == pytest.approx(np.abs(real - sim).mean(), abs=1e-6)
    assert summary.bias == pytest.approx((sim - real).mean(), abs=1e-6)
    assert summary.ipd <= summary.paired_ipd


@pytest.mark.parametrize("count", [40, 1500])
def test_stamped_frames_give_one_summary_in_any_order(count):
    whole, parts = IpdAccumulator(), [IpdAccumulator() for _ in range(3)]
    frames = list(enumerate(random_frames(0, count)))
    for index, frame in frames:
        whole.add(*frame, stamp=index * 33_000_000, stream=index % 2)
    for index, frame in reversed(frames):
        parts[3 * index // count].add(*frame, stamp=index * 33_000_000, stream=index % 2)
    parts[2].merge(parts[0])
    parts[2].merge(parts[1])
    assert parts[2].summary() == whole.summary()
    assert whole.summary().ipd_interval


def test_halves_without_stamps_merge_as_one_stream():
    whole, first, second = IpdAccumulator(), IpdAccumulator(), IpdAccumulator()
    for index, frame in enumerate(random_frames(1, 60)):
        whole.add(*frame)
        (first if index < 25 else second).add(*frame)
    first.merge(second)
    assert first.summary() == whole.summary()


def test_nothing_is_unknown_not_zero():
    total = IpdAccumulator()
    total.add([], [])
    summary = total.summary()
    assert (summary.pairs, summary.ipd, summary.paired_ipd, summary.bias, summary.ipd_interval) == (0, *[None] * 4)


@pytest.mark.parametrize(("real", "sim"), [([0.5], [0.5, 0.6]), ([np.nan], [0.5]), ([1.2], [0.5]), ([0.5], [-0.1])])
def test_bad_scores_are_refused_and_leave_no_trace(real, sim):
    total = IpdAccumulator()
    with pytest.raises(IpdError):
        total.add(real, sim)
    assert total.summary().pairs == 0


def test_memory_does_not_grow_with_the_rocks():
    total, sizes = IpdAccumulator(), []
    for index, frame in enumerate(random_frames(2, 8000), 1):
        total.add(*frame)
        if index in (2000, 8000):
            sizes.append(len(pickle.dumps(total)))
    assert sizes[1] < 1.1 * sizes[0]


def test_nine_blocks_give_no_interval():
    assert drive(0, [1] * 9, 0.1).summary().ipd_interval is None
    assert drive(0, [300] * 5, 0.1).summary().noise_floor is None


@pytest.mark.parametrize("restamped", [False, True])
def test_repeating_frames_does_not_narrow_the_interval(restamped):
    frames, once, looped = random_frames(3, 30), IpdAccumulator(), IpdAccumulator()
    for index in range(30 * 40):
        looped.add(*frames[index % 30], stamp=index if restamped else index % 30)
    for index, frame in enumerate(frames):
        once.add(*frame, stamp=index)
    assert looped.summary().ipd_interval == pytest.approx(once.summary().ipd_interval, abs=1e-4)


@pytest.mark.parametrize("name", DRIVES)
def test_intervals_cover_the_truth_and_are_not_needlessly_wide(name):
    runs = 40 if sum(DRIVES[name]) < 1000 else 14
    covered, above = [], []
    for gap in (0, 0.03, 0.2):
        summaries = [drive(seed, DRIVES[name], gap).summary() for seed in range(runs)]
        intervals = [(s.ipd_interval, s.paired_ipd_interval, s.bias_interval) for s in summaries]
        covered += [
            [low <= value <= high for (low, high), value in zip(run, truth(gap), strict=True)] for run in intervals
        ]
        errors = [abs(s.ipd - truth(gap)[0]) for s in summaries]
        assert np.median([s.ipd_interval[1] - s.ipd for s in summaries]) < 2 * max(errors)
        above += [s.ipd > s.noise_floor for s in summaries if gap == 0]
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert np.mean(above) <= 0.1


def test_a_fault_that_starts_halfway_still_gets_an_interval():
    rng, total = np.random.default_rng(0), IpdAccumulator()
    for index in range(200):
        total.add(*seen(rng, rocks(rng, 12, 0.4 * (index >= 100))))
    low, high = total.summary().ipd_interval
    assert 0 < low < truth(0.4)[0] / 2 < high
