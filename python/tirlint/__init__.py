"""Checks, compares, draws and runs TVM kernels through the tirlint and tirviz commands."""

from ._commands import Error
from ._compare import Comparison, Equivalence, compare
from ._instrument import BrokenPass, instrument
from ._kernels import Fault, Picture, check, run, show
from ._report import Finding, Location, Report
from ._sources import lower

__all__ = [
    "BrokenPass",
    "Comparison",
    "Equivalence",
    "Error",
    "Fault",
    "Finding",
    "Location",
    "Picture",
    "Report",
    "check",
    "compare",
    "instrument",
    "lower",
    "run",
    "show",
]
