"""Whether a process's memory and file descriptors stay flat."""

import os
import re
import statistics
from pathlib import Path
from typing import NamedTuple


class Sample(NamedTuple):
    # Heap and stacks. Pages of the program's own file come and go as the kernel pleases.
    memory_kib: float
    descriptors: float


ALLOWED = Sample(memory_kib=1024, descriptors=4)


def sample(pid):
    memory = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Sample(int(memory[1]), len(os.listdir(f"/proc/{pid}/fd")))


def levels(samples):
    """The medians of each sixth of the samples."""
    parts = (samples[len(samples) * n // 6 : len(samples) * (n + 1) // 6] for n in range(6))
    return [Sample(*map(statistics.median, zip(*part, strict=True))) for part in parts]


def growth(samples):
    """What grew by more than is allowed from the third sixth to the last. In the first two, caches fill."""
    _, _, before, _, _, after = levels(samples)
    return [
        f"{name} grew from {start:.0f} to {end:.0f}, by more than {allowed}"
        for name, start, end, allowed in zip(Sample._fields, before, after, ALLOWED, strict=True)
        if end - start > allowed
    ]
