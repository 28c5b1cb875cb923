"""The checks and the gates as JUnit XML, which CI servers show as tests."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ros2_ipd.run.gates import Gate
from ros2_ipd.run.result import Result
from ros2_ipd.stats.checks import Status
from ros2_ipd.text import printable

OUTCOMES = {Status.PASS: "", Status.FAIL: "failure"}  # any other is skipped
COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
NOT_IN_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def junit_xml(result: Result, gates: Sequence[Gate]) -> str:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="ros2_ipd")
    for task, figures in result.tasks.items():
        for name, check in figures.checks.items():
            group = f"checks.{task}" if len(result.tasks) > 1 else "checks"
            _add_case(suite, group, name, OUTCOMES.get(check.status, "skipped"), check.text)
    for gate in gates:
        _add_case(suite, "gates", gate.name, "failure" if gate.failures else "error" if gate.doubt else "", gate.words)
    suite.set("tests", str(len(suite)))
    for attribute, outcome in COUNTED.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{outcome}"))))
    indent(suites)
    return printable(tostring(suites, "unicode", xml_declaration=False)).translate(NOT_IN_XML) + "\n"


def _add_case(suite: Element, group: str, name: str, outcome: str, text: str) -> None:
    case = SubElement(suite, "testcase", classname=group, name=name)
    if outcome:
        SubElement(case, outcome, message=text)
    else:
        SubElement(case, "system-out").text = text
