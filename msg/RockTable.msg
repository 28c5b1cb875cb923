# One side of a frame: a row for each labelled rock, and for each false detection. What was not measured is NaN.
bool[] labelled       # false for a false detection
int64[] pair          # the number that a rock shares with its twin on the other side, or -1
string[] classes
float64[] xyxy        # four for each row, in pixels
float64[] score       # the IoU, from 0 to 1
float64[] detection   # four for each row: the box that the detector found
float64[] confidence  # of that detection
float64[] brightness  # the mean of the row's box, from 0 to 255
bool[] in_view        # the other side's camera sees its place
bool[] excused        # a false detection on a rock that either side labels, or where the other side detects too
float64[] sweep       # four for each row: its score at confidences of 0.05, 0.1, 0.25 and 0.5
