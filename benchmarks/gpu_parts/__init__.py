"""What benchmarks/gpu.py is made of. Like it, these need no Ray, no network and few packages."""
