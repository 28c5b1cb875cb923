"""From a ROS message's bytes to a loader, for bags and live topics alike."""

from ros2_ipd.settings.scoring import Part
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.capture import BoxLoader, ImageLoader
from ros2_ipd.sources.images import decode_image
from ros2_ipd.sources.labels.vision_msgs import decode_boxes
from ros2_ipd.stamps import SECOND


def message_loader(
    part: Part, topic: Topic, data: bytes, place: str = "", short: bool | None = False
) -> ImageLoader | BoxLoader:
    """`place` follows the topic's name in an error. `short` is of the ground truth, as in `decode_boxes`."""
    source = f"{topic.name}{place} at {topic.stamp(data) / SECOND:.3f} s"
    if part == "image":
        return lambda: decode_image(topic.decode(data), source)
    return lambda size: decode_boxes(topic.decode(data), size, source, short if part == "truth" else False)
