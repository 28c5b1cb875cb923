"""Which nodes to start, and with what. The launch files and `ipd live` both ask here."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import parse, refuse_near_misses, refuse_unknown
from ros2_ipd.settings.nodes import NODE_PARAMETERS, NODES

STARTED_BY = {
    "player": ("play", "bag", "real", "sim"),
    "sim_camera": ("scene", "simulator", "twin"),
    "bundled_depth": ("depth", "supersampled_depth"),
}
"""Nodes that run only if one of these is set."""

KNOWN_PARAMETERS = {*NODE_PARAMETERS, "use_sim_time"}
TRUE_WORDS = ("true", "yes", "y", "on", "1")  # ROS reads YAML 1.1's booleans
FALSE_WORDS = ("false", "no", "n", "off", "0")
_NAME_PART = r"(\w+|\*|\*\*)"
_SECTION_NAME = re.compile(rf"/?{_NAME_PART}(/{_NAME_PART})*", re.ASCII)

Parameters = dict[str, Any]


def node_parameters(
    file: Path | None, given: Mapping[str, Any], namespace: str = "", only: str | None = None
) -> dict[str, Parameters]:
    """Each wanted node's checked parameters: those in `file`, overridden by those `given`."""
    sections = _read_sections(file) if file else {}
    nodes = {}
    for node, kind in NODES.items():
        values: Parameters = {}
        for section, parameters in sections.items():  # as in rclpy, the later wins, and not the more specific
            if _applies(section, namespace, node):
                refuse_near_misses(parameters, KNOWN_PARAMETERS, f"{file}, section {section}")
                values.update(parameters)
        values.update(given)
        values = {key: value for key, value in values.items() if value not in ("", None, [])}
        wanted = node == only if only else _is_started(node, values)
        if not wanted:
            continue
        own = {key: value for key, value in values.items() if key in kind.model_fields}
        nodes[node] = parse(kind, own, f"The {node}'s parameters").model_dump(mode="json", exclude_unset=True)
        nodes[node]["use_sim_time"] = str(values.get("use_sim_time")).lower() in TRUE_WORDS
    return nodes


def _is_started(node: str, values: Parameters) -> bool:
    if node not in STARTED_BY:
        return True
    return any(key in values and str(values[key]).lower() not in FALSE_WORDS for key in STARTED_BY[node])


def _applies(section: str, namespace: str, node: str) -> bool:
    """As in rclpy, `*` is one part of a node's full name and `**` any number of them, or none.

    Unlike there, a node's bare name applies in every namespace.
    """
    if section == node:
        return True
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    pattern = "".join(wildcards.get(part, f"/{re.escape(part)}") for part in section.removeprefix("/").split("/"))
    full_name = "".join(f"/{part}" for part in (*namespace.split("/"), node) if part)
    return re.fullmatch(pattern, full_name) is not None


def _read_sections(file: Path) -> dict[str, Parameters]:
    """Each section's parameters. As in ROS, a repeated section adds to the first, and takes its place in the order."""
    sections: dict[str, Parameters] = {}
    for document in _read_documents(file):
        for section, parameters in _flatten(document, "", file):
            _check_section(section, parameters, file)
            sections.setdefault(section, {}).update(parameters)
    return sections


def _check_section(section: str, parameters: Parameters, file: Path) -> None:
    """Refuse what is meant for our nodes, in whichever namespace, and could never reach them."""
    node = section.rpartition("/")[2]
    if section in ("/**", "**") or node in NODES:
        refuse_unknown(parameters, KNOWN_PARAMETERS, file)
    if NODE_PARAMETERS.isdisjoint(parameters):
        return
    if not _SECTION_NAME.fullmatch(section):
        raise IpdError(
            f"{file}: `ros__parameters:` stands under {section!r}, which names no node. "
            "Write a name such as /rover/scorer, in which * stands for one whole part and ** for any number."
        )
    if get_close_matches(node, NODES):
        refuse_unknown([node], NODES, file)


class _Entries(list[tuple[Any, Any]]):
    """A YAML mapping's keys and values, in order. ROS allows a key to repeat, which `read_yaml` refuses."""


class _EntriesConstructor(SafeConstructor):
    def construct_entries(self, node: Any) -> _Entries:
        self.flatten_mapping(node)
        return _Entries(self.construct_pairs(node, deep=True))


_EntriesConstructor.add_constructor("tag:yaml.org,2002:map", _EntriesConstructor.construct_entries)


def _read_documents(file: Path) -> list[_Entries]:
    yaml = YAML(typ="safe")
    yaml.Constructor = _EntriesConstructor
    try:
        documents = [document for document in yaml.load_all(file.read_bytes()) if document is not None]
    except (YAMLError, ValueError, RecursionError) as error:
        raise IpdError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not all(isinstance(document, _Entries) for document in documents):
        raise IpdError(f"{file} must hold lines of `name: value`.")
    return documents


def _flatten(entries: _Entries, section: str, file: Path) -> Iterator[tuple[str, Parameters]]:
    """Each `ros__parameters` block, with the names that it is nested under joined into one."""
    for key, body in entries:
        if not isinstance(body, _Entries):
            raise IpdError(f"{file}: {key} must stand under `/**:` and then `ros__parameters:`.")
        if key == "ros__parameters":
            yield section, {str(name): value for name, value in body}
        else:
            separator = "/" if section and not section.endswith("/") else ""
            yield from _flatten(body, f"{section}{separator}{key}", file)
