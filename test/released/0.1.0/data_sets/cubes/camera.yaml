image_width: 32
image_height: 32
camera_name: "camera"
camera_matrix: {"rows": 3, "cols": 3, "data": [32.0, 0.0, 15.5, 0.0, 32.0, 15.5, 0.0, 0.0, 1.0]}
distortion_coefficients: {"rows": 1, "cols": 5, "data": [0.0, 0.0, 0.0, 0.0, 0.0]}
rectification_matrix: {"rows": 3, "cols": 3, "data": [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]}
projection_matrix: {"rows": 3, "cols": 4, "data": [32.0, 0.0, 15.5, 0.0, 0.0, 32.0, 15.5, 0.0, 0.0, 0.0, 1.0, 0.0]}
distortion_model: "plumb_bob"
binning: [0, 0]
roi: [0, 0, 0, 0]
