"""How a run is carried out: progress, checkpoints, memory, threads and devices."""
