"""Ray itself: starting or joining it, and getting files to its nodes."""
