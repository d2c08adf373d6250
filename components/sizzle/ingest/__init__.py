"""Taking a file into a lake: finding it, telling what it is, keeping its unfinished work, and making its rows."""
