"""`peer_node.py MODEL SIDE`: a plain rclpy node that only calls the peer on each image, and says when it is done."""

import sys

import cv2
import numpy as np
import rclpy
from peer import THRESHOLDS
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from ultralytics import YOLO

model, side = YOLO(sys.argv[1], "detect"), sys.argv[2]
rclpy.init()
node = rclpy.create_node(f"peer_{side}")
done = node.create_publisher(Header, "done", 10)


def hear(image: Image) -> None:
    picture = np.reshape(image.data, (image.height, image.width))
    model.predict(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), **THRESHOLDS)
    done.publish(image.header)


node.create_subscription(Image, f"{side}/image_raw", hear, 10)
rclpy.spin(node)
