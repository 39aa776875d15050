"""Formats test results as JUnit XML, with one test suite for each case file."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree import ElementTree

from deployer.testing.results import CaseResult

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def format_junit(results: Sequence[CaseResult]) -> str:
    """Return the XML document for `results`, which are ordered by file."""
    root = ElementTree.Element("testsuites", name="deploy test")
    for file, file_results in groupby(results, lambda result: result.case.file):
        suite = ElementTree.SubElement(root, "testsuite", name=file)
        for result in file_results:
            case, failure, seconds, _ = result
            element = ElementTree.SubElement(
                suite, "testcase", name=case.name, classname=file, file=file, time=f"{seconds:.3f}"
            )
            if failure:
                message = failure.message.partition("\n")[0]
                tag = "skipped" if result.outcome == "skipped" else "failure"
                ElementTree.SubElement(element, tag, message=message).text = str(failure)
        _set_totals(suite)
    _set_totals(root)
    ElementTree.indent(root)
    document = ElementTree.tostring(root, "unicode")
    escaped = _INVALID_XML_CHARACTER.sub(lambda match: repr(match[0])[1:-1], document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{escaped}\n'


def _set_totals(element: ElementTree.Element) -> None:
    counted_tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in counted_tags.items():
        element.set(attribute, str(len(list(element.iter(tag)))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
