"""Each module is a group of the suite: its cases() yields sweeps against host references."""
