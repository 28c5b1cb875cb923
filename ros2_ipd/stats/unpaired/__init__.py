"""Two labelled sets of different scenes, compared in like contexts."""
