"""Which nodes to start, and with what. The launch files and `ipd live` both ask here."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.settings.base import parse, refuse_unknown
from ros2_ipd.settings.nodes import NODE_PARAMETERS, NODES

STARTED_BY = {
    "player": ("play", "bag", "real", "sim"),
    "sim_camera": ("scene",),
    "bundled_depth": ("depth", "supersampled_depth"),
}
"""Nodes that run only if one of these is set."""


def node_parameters(
    file: Path | None, given: Mapping[str, Any], namespace: str = "", only: str | None = None
) -> dict[str, dict[str, Any]]:
    """Each wanted node's checked parameters: those in `file`, overridden by those `given`."""
    sections = _sections(read_yaml(file), file) if file else {}
    nodes = {}
    for name, kind in NODES.items():
        mine = ("/**", name, f"/**/{name}", f"/{namespace.strip('/')}/{name}".replace("//", "/"))
        values = {
            key: value
            for section, entries in sections.items()
            if section in mine or f"/{section}" in mine
            for key, value in entries.items()
        }
        values = {key: value for key, value in {**values, **given}.items() if value not in ("", None, [])}
        asked = any(str(values.get(key, "")).lower() not in ("", "false", "0") for key in STARTED_BY.get(name, ()))
        if not (name == only if only else asked or name not in STARTED_BY):
            continue
        settings = parse(
            kind, {key: value for key, value in values.items() if key in kind.model_fields}, f"The {name}'s parameters"
        )
        nodes[name] = settings.model_dump(mode="json", exclude_defaults=True)
        nodes[name]["use_sim_time"] = str(values.get("use_sim_time")).lower() in ("true", "1")
    return nodes


def _sections(content: Mapping[str, Any], file: Path, prefix: str = "") -> dict[str, dict[str, Any]]:
    """Flatten `name: {ros__parameters: ...}` entries, which may nest by namespace."""
    sections: dict[str, dict[str, Any]] = {}
    for name, body in content.items():
        if not isinstance(body, dict):
            raise IpdError(f"{file}: {name} must stand under `/**:` and then `ros__parameters:`.")
        if name != "ros__parameters":
            sections |= _sections(body, file, f"{prefix}/{name}" if prefix else str(name))
        elif prefix.rpartition("/")[2] in ("**", *NODES):
            refuse_unknown(body, {*NODE_PARAMETERS, "use_sim_time"}, file)
            sections[prefix] = body
        elif set(body) & NODE_PARAMETERS and difflib.get_close_matches(prefix.rpartition("/")[2], NODES):
            refuse_unknown([prefix.rpartition("/")[2]], NODES, file)
    return sections
