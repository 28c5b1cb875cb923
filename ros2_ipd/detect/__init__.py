"""YOLOv5 back ends behind one Detector, and the shipped model."""
