# A grid of depth samples in each pixel. Read it with ros2_ipd.depth.DepthBundle.from_bytes, or as
# docs/depth.md describes. The bytes carry their own format version and sizes.
std_msgs/Header header
uint8[] data
