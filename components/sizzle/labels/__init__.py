"""Users' label files and the public benchmarks."""
