"""The report, used in Chromium."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from frames import START, expected, make_frames, write_folders
from scipy.stats import wasserstein_distance
from score_streams import frame_of_scores, places
from unpaired_sets import Scenes, write_set

from ros2_ipd import score
from ros2_ipd.report.page import Contents
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec

FRAMES = make_frames(60)
WORST = 7
FRAMES[WORST] = FRAMES[WORST].changed("sim", detections=np.array([[14.0, 4, 26, 16]]))
FRAMES[WORST] = FRAMES[WORST].changed("real", truth=np.vstack([FRAMES[WORST].real.truth, (290, 200, 310, 220)]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    score(*write_folders(root, FRAMES), predictions=True, out=root / "run")
    return root / "run"


def figure(page, name):
    return float(page.inner_text(f"[data-figure='{name}']"))


def click_on_a_point(page, selector):
    (point := page.locator(selector).last).scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector(".hovertext")
    page.mouse.down()
    page.mouse.up()


def test_the_first_screen_has_the_verdict_and_each_check_opens_onto_its_evidence(run, opened):
    page, result = opened(run / "report.html"), json.loads((run / "result.json").read_text())
    assert page.inner_text("h1") == result["verdict_text"] and result["advice"][0] in page.inner_text("#advice")
    for part in ("#checks", "#advice"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 800
    for name in set(result["checks"]) - {"classes"}:
        page.focus(f"#open-{name}")
        page.keyboard.press("Enter")
        page.wait_for_selector(f"#check-{name} .evidence :is(.trace, table)", state="attached")
    page.click("#worst-false_detections")
    assert page.inner_text("#frame-title").startswith(f"frame{WORST} ")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 360")
    page.emulate_media(media="print")
    assert page.is_hidden("#next") and page.is_visible("#panes image >> nth=1") and page.pdf().startswith(b"%PDF")


def test_the_viewer_steps_wipes_zooms_and_switches_its_layers(run, opened):
    page = opened(run / "report.html")
    pictured = len(list(run.glob("report_pictures/*-real.jpg")))
    assert pictured == 32 and f"of {pictured} frames" in page.inner_text("#kept")
    assert page.inner_text("#frame-title") == f"frame{WORST} · 1 of {pictured}"
    for layer, count in {"labels": 16, "pairs": 16, "unpaired": 1, "false": 1, "detections": None}.items():
        drawn = page.locator(f"#panes .{layer}:visible")
        assert drawn.count() == (count or len(FRAMES[WORST].real.detections))
        page.uncheck(f"[name={layer}]")
        assert drawn.count() == 0
        page.check(f"[name={layer}]")

    def corner(side):
        box = page.locator(f".pane.{side} rect.labels").first.bounding_box()
        return np.subtract([box["x"], box["y"]], [page.locator(f".pane.{side}").bounding_box()[axis] for axis in "xy"])

    assert np.abs(corner("real") - corner("sim")).max() > 10
    page.select_option("[name=mode]", "wipe")
    page.fill("#wipe", "30")
    assert corner("real") == pytest.approx(corner("sim"), abs=0.5)
    assert "30%" in page.eval_on_selector(".pane.sim", "pane => getComputedStyle(pane).clipPath")
    page.focus("#panes")
    for key in ("+", "Shift+ArrowRight"):
        page.keyboard.press(key)
    assert page.get_attribute(".pane.real svg", "viewBox").split()[2:] == ["160", "120"]
    assert float(page.get_attribute(".pane.real svg", "viewBox").split()[0]) == pytest.approx(112)
    page.keyboard.press("ArrowRight")
    assert f"2 of {pictured}" in page.inner_text("#frame-title")
    page.select_option("[name=order]", "order")
    page.select_option("[name=frames]", "all")
    page.focus("#panes")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#frame-title").startswith("frame59 · 60 of 60")


def test_figures_follow_the_filters_and_a_rock_has_a_link(run, opened):
    page = opened(run / "report.html")
    rows = np.genfromtxt(run / "pairs.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
    sizes = np.sqrt((rows["real_x1"] - rows["real_x0"]) * (rows["real_y1"] - rows["real_y0"]))
    chosen = np.ones(len(rows), bool)
    assert page.inner_text("#course-title") == "By name"
    for act, kept in (
        (lambda: None, chosen),
        (lambda: page.click("#by-size >> text=16 to 32 px"), sizes >= 16),
        (lambda: page.select_option("[name=brightness]", "128 to 191"), (rows["brightness"] // 64 == 2)),
        (lambda: page.fill("[name=from]", "31"), rows["stamp_ns"] >= 30 * 10**9),
    ):
        act()
        chosen = chosen & kept
        assert figure(page, "Pairs") == chosen.sum() == page.locator("#rocks-chart .point").count()
        wanted = wasserstein_distance(rows["real_iou"][chosen], rows["sim_iou"][chosen])
        assert figure(page, "IPD") == pytest.approx(wanted, abs=6e-4)
    worst = rows[chosen][np.abs(rows["real_iou"] - rows["sim_iou"])[chosen].argmax()]
    page.click("#row-0")
    again = opened(run / "report.html", page.url[page.url.index("#") :])
    for each in (page, again):
        assert each.inner_text("#frame-title").startswith(worst["frame"]) and figure(each, "Pairs") == chosen.sum()
        assert float(each.get_attribute(".pane.real .chosen", "x")) == pytest.approx(worst["real_x0"] - 4, abs=0.1)
    for select in (lambda: page.click("#crop-1"), lambda: click_on_a_point(page, "#rocks-chart .point")):
        page.click("#clear")
        assert page.locator(".chosen").count() == 0
        select()
        page.wait_for_selector(".pane.sim .chosen", state="attached")
    click_on_a_point(page, "#course-chart .point")
    assert figure(page, "Pairs") == 16 and page.input_value("[name=from]") == "59"


def test_a_campaign_shows_each_stream_over_time(tmp_path, opened):
    days = [make_frames(12, seed, jitter=(spread, 1)) for seed, spread in ((1, 1), (2, 4))]
    folders = [write_folders(tmp_path / f"{k}", day, lambda _, frame: frame.stamp) for k, day in enumerate(days)]
    score(*folders[0], *folders[1], predictions=True, out=tmp_path / "run")
    page = opened(tmp_path / "run/report.html")
    assert page.inner_text("#course-title") == "Over time" and page.locator("#course-chart .trace").count() == 2
    page.select_option("[name=stream]", "1")
    page.fill("[name=to]", "0.5")
    assert days[1][5].stamp - START == 5 * 10**8
    assert figure(page, "IPD") == pytest.approx(expected(days[1][:6])["ipd"], abs=6e-4)


def test_tasks_and_classes_of_unpaired_sets(tmp_path, opened):
    for seed, side in enumerate(("real", "sim")):
        write_set(tmp_path / side, seed, 30, Scenes())
    tasks = {"half": lambda view: np.full(len(view.truth), 0.5)}
    result = score(tmp_path / "real", tmp_path / "sim", predictions=True, unpaired=True, out="run", tasks=tasks)
    page = opened(tmp_path / "run/report.html", f"#open={','.join(result.checks)}")
    assert figure(page, "Raw IPD") == pytest.approx(result.raw_ipd, abs=6e-4) and page.locator(".pane").count() == 1
    page.select_option("[name=sheet]", label="half")
    assert figure(page, "Raw IPD") == 0 and figure(page, "Real rocks") == result.unpaired_real


def test_a_report_is_written_again_with_its_pictures_or_without(ipd, run, tmp_path, opened):
    copy = shutil.copytree(run, tmp_path / "copy")
    assert ipd("report", copy).status == 0
    assert opened(copy / "report.html").inner_text("#kept") == opened(run / "report.html").inner_text("#kept")
    shutil.rmtree(copy / "report_pictures")
    assert ipd("report", copy).status == 0
    assert "no picture was kept" in opened(copy / "report.html").inner_text("#frame-title")


def test_a_comparison_shows_one_rock_under_each_simulator(ipd, run, tmp_path, opened):
    exact = [replace(frame, sim=replace(frame.sim, detections=frame.sim.truth)) for frame in FRAMES]
    score(*write_folders(tmp_path, exact), predictions=True, out="exact", tag="<b>v2")
    assert "report of a run" in ipd.refusal("compare", run, "exact", "--out", "exact")
    assert ipd("compare", run, "exact", "--out", "both").status == 0
    page = opened(tmp_path / "both/report.html")
    assert "<b>v2" in page.inner_text("#ranking") and "<b>v2" in page.text_content("#history")
    page.click("#row-0")
    first = page.locator(".across").first
    assert first.locator("small").all_inner_texts()[2] == "<b>v2 (exact): 1.00"
    assert page.locator(".across").last.locator("svg image").count() == 3
    page.select_option("[name=sheet]", "1")
    assert figure(page, "IPD") == pytest.approx(
        json.loads((tmp_path / "exact/result.json").read_text())["ipd"], abs=6e-4
    )


def test_two_views_under_one_stamp_get_no_picture():
    rng, run = np.random.default_rng(0), Run(Spec(), keeps_rows=True)
    for stamp in (1, 2, 1):
        frame = frame_of_scores(stamp, np.ones(3), np.ones(3), places(rng, 3))
        run.add(replace(frame, pictures=lambda: (b"real", b"sim")))
    assert list(Contents.of(run, run.result(), final=False).snapshots) == ["0_2_both"]
