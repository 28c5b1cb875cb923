"""Images, labels, folders and bags, and matching their frames. No ROS is needed."""
