"""Rewrites the advice in a message, which names the command's flags, to name keyword arguments."""

from __future__ import annotations

import re

SWITCHES = "all-signatures|force|optimize|portable|trust-links"
CHOICES = (
    "mutable (?:error|keep|promote)|to (?:graphdef|saved-model)"
    "|target (?:tensorflow|opencv|openvino|onnx|tflite)"
)
OTHERS = (
    "channels-first|checkpoint|deny|external-weights|fail-on|html|input-shape|inputs|mutable"
    "|nodes|outputs|quantize|rename|set|signature|tags|target|tensor|to"
)
# Text in quotes is the user's own, and matches first so that it stays as it is.
MENTION = re.compile(
    rf"""
    "(?:[^"\\\n]|\\.)*"
    | (?<![^\s(]) (?:
        (?P<sets> --set\ \S+=[^\s,]+ (?:\ --set\ \S+=[^\s,]+)* )
      | (?P<shapes> --input-shape\ \S+=[\d,?]* (?:\ --input-shape\ \S+=[\d,?]*)* )
      | (?<=pass\ ) --inputs\ (?P<inputs> \S+ ) $
      | --(?P<switch> {SWITCHES} ) (?![\w-])
      | --(?P<choice> {CHOICES.replace(" ", "[ ]")} ) (?![\w-])
      | --(?P<other> {OTHERS} ) (?![\w-]) (?:\ (?=DIR|FILE))?
    )""",
    re.VERBOSE | re.MULTILINE,
)
VALUES = {"true": "True", "false": "False", "?": "None"}


def with_keywords(message: str) -> str:
    return MENTION.sub(_keyword, message)


def _keyword(mention: re.Match[str]) -> str:
    if mention["sets"]:
        pairs = _assignments(mention["sets"])
        entries = [f"{name!r}: {VALUES.get(value, value)}" for name, value in pairs]
        return f"set={{{', '.join(entries)}}}"
    if mention["shapes"]:
        entries = [
            f"{name!r}: [{', '.join(VALUES.get(size, size) for size in sizes.split(','))}]"
            for name, sizes in _assignments(mention["shapes"])
        ]
        return f"input_shape={{{', '.join(entries)}}}"
    if mention["inputs"]:
        return f"inputs={mention['inputs'].split(',')}"
    if mention["switch"]:
        return f"{mention['switch'].replace('-', '_')}=True"
    if mention["choice"]:
        keyword, value = mention["choice"].split()
        return f"{keyword}={value!r}"
    if mention["other"]:
        return f"{mention['other'].replace('-', '_')}="
    return mention[0]


def _assignments(flags: str) -> list[tuple[str, str]]:
    return re.findall(r"(\S+)=(\S*)", flags)
