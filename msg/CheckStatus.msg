# One of the checks that a verdict rests on. docs/results.md describes them.
string name    # scores, rocks, coverage, look, false_detections, classes or stretches
string status  # pass, fail, undecided, waived or not_applicable
string text
