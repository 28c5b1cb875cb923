"""Folders, bags and topics as frame pairs. No ROS is needed."""
