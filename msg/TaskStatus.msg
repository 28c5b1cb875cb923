# One task's result so far. What is not known yet is NaN.
string name
string verdict
float64 ipd
float64[2] ipd_interval
float64 noise_floor
