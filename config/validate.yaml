# Parameters of validate.launch.py and `ipd live --params-file`, at their defaults.
# `ros2 launch ros2_ipd validate.launch.py --show-args` lists them all.
/**:
  ros__parameters:
    confidence: 0.25
    nms_iou: 0.45
    pair_by: geometry
    tolerance: 0.02   # seconds by which the stamps of one frame may differ
    time_offset: 0.0  # seconds added to simulated stamps
    window: 100       # frames
    alarm_ipd: 0.1
    # model: /path/to/yolov5.pt
    # real_image: /camera/image_raw
    # real_truth: /camera/ground_truth
    # page_port: 8080
