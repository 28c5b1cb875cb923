import csv

import numpy as np
import pytest
from frames import write_folders


def sixteen_bit(root, frames, real, sim):
    def flat(peak):
        return np.full((240, 320), peak, np.uint16 if peak > 255 else np.uint8)

    return write_folders(root, [f.changed("real", image=flat(real)).changed("sim", image=flat(sim)) for f in frames])


def bits_and_greys(ipd, out, *words):
    result = ipd.json("score", *words, "--predictions", "--out", out)
    rows = list(csv.DictReader((out / "rocks.csv").open()))
    greys = [sorted({float(row["brightness"]) for row in rows if row["side"] == side}) for side in ("real", "sim")]
    return (result["settings"]["real_bits"], result["settings"]["sim_bits"]), greys, result


@pytest.mark.parametrize(
    ("peaks", "flags", "bits"),
    [
        ((1000, 1030), (), (12, 12)),
        ((4000, 900), (), (12, 12)),
        ((200, 1000), (), (8, 10)),
        ((1000, 1030), ("--real-bits", 10), (10, 12)),
        ((4000, 900), ("--real-bits", 12), (12, 12)),
        ((4000, 60000), ("--sim-bits", 16), (12, 16)),
    ],
)
def test_one_scale_serves_both_sides_unless_told_otherwise(ipd, frames, tmp_path, peaks, flags, bits):
    found, greys, result = bits_and_greys(ipd, tmp_path / "out", *sixteen_bit(tmp_path, frames, *peaks), *flags)
    assert found == bits and result["verdict"] != "withheld"
    assert greys == [[round(peak * 255 / (2**depth - 1))] for peak, depth in zip(peaks, bits, strict=True)]


def test_and_every_stream_of_a_campaign(ipd, frames, tmp_path):
    days = [*sixteen_bit(tmp_path / "a", frames, 1000, 1000), *sixteen_bit(tmp_path / "b", frames, 3000, 3000)]
    assert bits_and_greys(ipd, tmp_path / "out", *days)[:2] == ((12, 12), [[62, 187]] * 2)


def test_sides_that_may_be_stored_otherwise_get_a_question_and_no_verdict(ipd, frames, tmp_path):
    result = ipd.json("score", *sixteen_bit(tmp_path, frames, 4000, 60000), "--predictions")
    assert result["verdict"] == "withheld" and "--real-bits 12 --sim-bits 16" in result["verdict_text"]


def test_a_pgm_states_its_own_depth(ipd, frames, tmp_path):
    folders = sixteen_bit(tmp_path, frames, 800, 800)
    for image in list(folders[0].glob("images/*")):
        image.with_suffix(".pgm").write_bytes(b"P5\n# navcam\n320 240\n4095\n" + np.full(76800, 800, ">u2").tobytes())
        image.unlink()
    assert bits_and_greys(ipd, tmp_path / "out", *folders)[:2] == ((12, 12), [[50]] * 2)
