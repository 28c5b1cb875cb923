# Parameters of depth.launch.py. `ros2 launch ros2_ipd depth.launch.py --show-args` lists them all.
/**:
  ros__parameters:
    factor: 10  # 100 samples a pixel
    # scene: /path/to/scene.yaml
    # supersampled_depth: /sim/depth/image_raw
