import pytest

from ros2_ipd import IpdError
from ros2_ipd.live.placement import place_replay
from ros2_ipd.settings.nodes import PlayerSettings


def place(published, namespace="", **settings):
    return place_replay(PlayerSettings(bag="drive", graph_id="7", **settings), namespace, published)


def test_a_replay_stays_where_nothing_else_uses_its_topics():
    assert place({"/camera/image_raw", "/left/ipd/run"}) == ("", (), "")
    assert place({"/sim/image_raw"}, lock_step=True).namespace == ""


@pytest.mark.parametrize("topic", ["/left/ipd/claim", "/left/real/image_raw", "/left/sim/ground_truth"])
def test_it_moves_aside_from_a_running_graph(topic):
    placement = place({topic}, "left")
    assert placement.namespace == "/left/replay_7" and ("/diagnostics", "ipd/diagnostics") in placement.remappings


def test_its_twin_and_its_diagnostics_stay_out_of_a_robots_topics():
    assert ("/twin", "twin") in place({"/twin"}, scene="cubes", sim_image="/twin").remappings
    assert place({"/diagnostics"})[:2] == ("", (("/diagnostics", "ipd/diagnostics"),))


def test_in_lock_step_it_cannot_move_and_says_so():
    with pytest.raises(IpdError, match="Something else publishes /real/pose"):
        place({"/real/pose"}, lock_step=True)
