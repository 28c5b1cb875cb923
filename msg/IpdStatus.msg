# The result so far, with the fields of result.json. What is not known yet is NaN.
std_msgs/Header header
uint8 format 2

# withheld, gap, sides_differ, too_little_data, labels_too_coarse, rocks_disagree, within_noise or no_labels
string verdict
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

# These are empty where format is 1.
CheckStatus[] checks
string[] advice  # what to fix first comes first
float64 net_ipd  # with second labels
float64[2] net_ipd_interval
float64[2] net_ipd_range  # without them
string window_verdict
CheckStatus[] window_checks
TaskStatus[] tasks  # the figures above are the first one's
float64 raw_ipd  # these three are of unpaired sets
float64 matched_share
float64 cpd
