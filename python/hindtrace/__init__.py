"""What a program did, from the hardware traces in perf.data files.

    with hindtrace.Recording("perf.data") as recording:
        for batch in recording.branches():
            branches = numpy.asarray(batch)  # no copy
        calls = recording.to_pandas("calls")

The comments in hindtrace.h say what each member and option means.
"""

from ._items import (CHAIN_TRUNCATED, Branch, BranchEntry, BranchFlag, Call, CallFlag, CallPath,
                     Cost, Function, Gap, GapCause, Instruction, Location, PathFlag, Pause, Sample,
                     SampleCopy, Spe, SpeEvent, SpeOperation, Thread, Totals, Wait, WaitFlag,
                     WaitReason, WakerEvidence)
from ._library import Error, Status, version
from ._recording import Cursor, Filter, Recording
from ._spe import parse_spe
from ._tables import Batch

__all__ = [
    "Batch", "Branch", "BranchEntry", "BranchFlag", "CHAIN_TRUNCATED", "Call", "CallFlag",
    "CallPath", "Cost", "Cursor", "Error", "Filter", "Function", "Gap", "GapCause", "Instruction",
    "Location", "PathFlag", "Pause", "Recording", "Sample", "SampleCopy", "Spe", "SpeEvent",
    "SpeOperation", "Status", "Thread", "Totals", "Wait", "WaitFlag", "WaitReason", "WakerEvidence",
    "parse_spe", "version",
]
