# Where the scorer, or the player, stands in a run.
uint8 format 2

string run_id        # changes whenever the sequence starts again
uint64 sequence      # frames published so far
SkipCount[] skipped  # since the run began
string description   # JSON: settings, inputs, the whole spec, notes, doubts, and the stream of a campaign
bool listening       # every input topic has a publisher
bool finished        # a replay has ended
bool stopped         # the scorer is shutting down, and these are its last counts
string trouble       # why frames are not being scored, or empty
