"""The pretrained networks, one file each, and their weights."""
