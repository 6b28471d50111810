"""Export, freeze, inspect and compare TensorFlow models, without TensorFlow.

Each function is the subcommand of that name, and its keyword arguments are that command's flags.
`None` asks for the default. A call prints nothing, lets other threads run, and stops at Ctrl-C.
Its output appears whole or not at all.
"""

from ._calls import convert, diff, export, freeze, inspect, verify
from ._errors import (
    DamagedError,
    DeniedError,
    Error,
    InvalidError,
    IoError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnsupportedError,
    UsageError,
    WrittenVariableError,
)
from ._native import __version__
from ._reports import (
    ConvertReport,
    Diff,
    ExportReport,
    FreezeReport,
    Inspection,
    Report,
    TensorValues,
    VerifyReport,
)
from ._weights import Weights, load_weights

__all__ = [
    "ConvertReport",
    "DamagedError",
    "DeniedError",
    "Diff",
    "Error",
    "ExportReport",
    "FreezeReport",
    "Inspection",
    "InvalidError",
    "IoError",
    "LimitError",
    "NotFoundError",
    "RefusedError",
    "Report",
    "TensorValues",
    "UnsupportedError",
    "UsageError",
    "VerifyReport",
    "Weights",
    "WrittenVariableError",
    "__version__",
    "convert",
    "diff",
    "export",
    "freeze",
    "inspect",
    "load_weights",
    "verify",
]
