"""Ground truth and detections as files and messages hold them. Each reader fits its boxes to their image."""
