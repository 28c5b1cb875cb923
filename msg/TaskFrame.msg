# A frame under one of a run's further tasks. The fields are those of IpdFrame, which is the first task's.
RockTable real_rocks
RockTable sim_rocks
string refusal
float64[] transform
float64 size_ratio
float64[] look
bool unconfirmed
uint32 detected
float64 agreed
