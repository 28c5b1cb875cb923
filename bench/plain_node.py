"""A plain rclpy node that only calls stock `predict` on each pair of images, and says when it is done."""

import cv2
import numpy as np
import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from ultralytics import YOLO

from ros2_ipd.detect.detector import SHIPPED_MODEL

model = YOLO(SHIPPED_MODEL)
rclpy.init()
node = rclpy.create_node("plain")
done, waiting = node.create_publisher(Header, "done", 10), {}


def hear(side: str, image: Image) -> None:
    stamp = image.header.stamp.sec, image.header.stamp.nanosec
    waiting.setdefault(stamp, {})[side] = image
    if len(waiting[stamp]) == 2:
        pictures = [
            np.reshape(message.data, (message.height, message.width)) for message in waiting.pop(stamp).values()
        ]
        model.predict(
            [cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) for picture in pictures], conf=0.25, iou=0.45, verbose=False
        )
        done.publish(image.header)


for name in ("real", "sim"):
    node.create_subscription(Image, f"{name}/image_raw", lambda image, side=name: hear(side, image), 10)
rclpy.spin(node)
