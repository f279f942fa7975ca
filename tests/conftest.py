import os

# Test processes run side by side, and tiny networks gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("LUNGSEG_DATA", None)
