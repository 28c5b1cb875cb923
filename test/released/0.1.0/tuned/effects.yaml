format: 1
exposure: 0.5867
vignetting: 0.0017
blur: 1.3868
shot_noise: 0.0108
read_noise: 0.0139
black_level: -0.0044
gamma: 1.0312
