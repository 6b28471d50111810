"""An exception for each kind of error."""

from __future__ import annotations

import json
from typing import ClassVar

from ._advice import with_keywords


class Error(Exception):
    """A failure or a refusal. Its text says what failed and where, why, and what to try."""

    kind: ClassVar[str]
    """What went wrong, as the command's JSON names it. The wording may change; this does not."""
    file: str | None = None
    """The file at fault, if there is one."""


class NotFoundError(Error):
    """A file that is needed does not exist."""

    kind = "NotFound"


class IoError(Error):
    """The operating system could not read or write a file."""

    kind = "Io"


class DamagedError(Error):
    """A file is truncated, fails its checksum or cannot be parsed."""

    kind = "Damaged"


class UnsupportedError(Error):
    """A file is sound, but has a format, a feature or an op that is not handled."""

    kind = "Unsupported"


class InvalidError(Error):
    """A graph breaks TensorFlow's rules, or does not fit its checkpoint."""

    kind = "Invalid"


class UsageError(Error):
    """An argument is malformed, or names something that the model lacks."""

    kind = "Usage"


class WrittenVariableError(Error):
    """The outputs depend on a variable that the graph writes."""

    kind = "WrittenVariable"


class RefusedError(Error):
    """A rewrite could not be proved safe."""

    kind = "Refused"


class LimitError(Error):
    """The input or the result is past one of the stated limits."""

    kind = "Limit"


class DeniedError(Error):
    """A model has what `deny=` forbids. `verify` lists this kind among a model's faults."""

    kind = "Denied"


BY_KIND = {subclass.kind: subclass for subclass in Error.__subclasses__()}


def from_json(text: str) -> Error:
    """The exception for an error in the form that the command prints under `--json`."""
    fields = json.loads(text)
    message, file = fields["message"], fields["file"]
    # A file's name may look like a flag.
    start = len(file) if file and message.startswith(file) else 0
    error = BY_KIND[fields["kind"]](message[:start] + with_keywords(message[start:]))
    error.file = file
    return error
