"""Work split by seeds, and shared among threads, processes or a cluster."""
