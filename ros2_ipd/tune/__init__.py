"""The search for camera effects that close the gap."""
