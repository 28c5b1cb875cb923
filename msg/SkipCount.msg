# How many frames went unscored for one reason. docs/reference.md lists the reasons.
string reason
uint64 count
