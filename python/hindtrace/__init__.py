"""What a program did, from the hardware traces in perf.data files.

    with hindtrace.Recording("perf.data") as recording:
        for batch in recording.branches():
            branches = numpy.asarray(batch)  # no copy

The comments in hindtrace.h say what each member and option means.
"""

from ._items import (Branch, BranchEntry, BranchFlag, Call, CallFlag, Gap, GapCause, Instruction,
                     Location, Pause, Sample, SampleCopy, Spe, SpeEvent, SpeOperation)
from ._library import Error, Status, version
from ._recording import Cursor, Recording

__all__ = [
    "Branch", "BranchEntry", "BranchFlag", "Call", "CallFlag", "Cursor", "Error", "Gap", "GapCause",
    "Instruction", "Location", "Pause", "Recording", "Sample", "SampleCopy", "Spe", "SpeEvent",
    "SpeOperation", "Status", "version",
]
