# The result so far, with the fields of result.json. What is not known yet is NaN.
std_msgs/Header header
uint8 format 1

string verdict  # gap, within_noise, rocks_disagree, too_little_data, withheld or no_labels
string verdict_text

float64 ipd
float64[2] ipd_interval  # 95 %
float64 noise_floor
float64 paired_ipd
float64[2] paired_ipd_interval
float64 bias
float64[2] bias_interval
float64 mean_iou_real
float64 mean_iou_sim

float64 agreement  # with no labels only; it is not an IPD

uint64 pairs
uint64 frames
uint64 unpaired_real
uint64 unpaired_sim
uint64 refused_frames
SkipCount[] skipped

# The same for the latest frames alone.
float64 window_ipd
float64[2] window_ipd_interval
float64 window_noise_floor
float64 window_agreement
uint8 alarm  # 0, 1 or 2: OK, WARN or ERROR, as in /diagnostics

string detector
string labels  # given, projected or none
