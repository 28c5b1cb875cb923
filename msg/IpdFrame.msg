# One frame's scores. Up to `crops`, the arrays have one entry for each paired rock.
std_msgs/Header header  # the real image's
RunState run

string name             # the file's stem in a replayed folder, and otherwise the stamp
uint32 width            # of the real image
uint32 height
string refusal          # why the rocks were not paired, as a reason for skipping, or empty

float64[] real_iou
float64[] sim_iou
float64[] real_xyxy     # four for each rock, in pixels
float64[] sim_xyxy
string[] classes
float64[] brightness    # of the real box, from 0 to 255

uint32 unpaired_real
uint32 unpaired_sim
uint32 false_real       # detections that overlap no labelled rock
uint32 false_sim
float64 size_ratio      # simulated box side over real, after registration
RockCrop[] crops

# With no labels, in place of all the above.
uint32 detected         # detections on both sides
float64 agreed          # the sum of their IoUs with their twins

# The whole table, of which the arrays above are the join. Empty where run.format is 1.
RockTable real_rocks
RockTable sim_rocks
uint32 sim_width
uint32 sim_height
float64[] transform     # 2x3, row by row, from simulated pixels to real ones; empty if there is none
float64[] look          # the look_ columns of frames.csv, in their order
uint32 stands_for       # above 0 for a labelled real frame that has no twin: how many in a row it stands for
bool unconfirmed        # the rocks were paired as asked, though their layout does not bear that out
bool alone              # it is of an unpaired set, and has the one side whose width is not 0
TaskFrame[] further     # the run's other tasks, in their order

# For the report, in the few frames that it may keep.
uint8[] real_jpeg
uint8[] sim_jpeg
