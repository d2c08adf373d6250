"""Topics: named kinds of moment, described in words, and their best moments in each video."""
