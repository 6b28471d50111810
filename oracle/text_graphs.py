"""Writes the parts of a GraphDef in text format, with no need of TensorFlow."""

import json

FLOAT, INT = "type: DT_FLOAT", "type: DT_INT32"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def node(name: str, op: str, *inputs: str, device: str = "", **attrs: str) -> str:
    """Each attribute is the text of an `AttrValue`, such as `i: 1`."""
    fields = [f"name: {quoted(name)}", f"op: {quoted(op)}"]
    fields += [f"input: {quoted(source)}" for source in inputs]
    if device:
        fields.append(f"device: {quoted(device)}")
    fields += [f"attr {{ key: '{key}' value {{ {value} }} }}" for key, value in attrs.items()]
    return f"node {{ {' '.join(fields)} }}\n"


def shape(*sizes: int) -> str:
    return "shape { " + " ".join(f"dim {{ size: {size} }}" for size in sizes) + " }"
