"""Frame pairs in, scores out."""
