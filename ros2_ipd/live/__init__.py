"""What the nodes do, without ROS: scoring messages as they come, monitoring, and replaying."""
