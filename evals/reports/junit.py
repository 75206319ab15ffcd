"""JUnit XML. CI systems show the `message` attribute, so the real reason goes there."""

import re
from xml.etree import ElementTree

from evals.outcomes import telling_trial
from evals.results import CaseResult, ResultFile, RunResult, Trial

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(results: ResultFile) -> str:
    root = ElementTree.Element("testsuites", name="greenroom")
    root.extend(_suite(run) for run in results.runs)
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_IN_XML.sub("\ufffd", xml) + "\n"


def _suite(run: RunResult) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=run.set)
    suite.extend(_case(run, case) for case in run.cases)
    suite.set("tests", str(len(run.cases)))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    if run.started_at and run.finished_at:
        suite.set("timestamp", f"{run.started_at:%Y-%m-%dT%H:%M:%S}")
        suite.set("time", f"{(run.finished_at - run.started_at).total_seconds():.3f}")
    return suite


def _case(run: RunResult, case: CaseResult) -> ElementTree.Element:
    seconds = sum(trial.seconds or 0 for trial in case.trials)
    element = ElementTree.Element("testcase", classname=run.set, name=case.name, time=f"{seconds:.3f}")
    if case.status == "passed":
        return element
    telling = telling_trial(case) or Trial(status="skipped")
    reason = " ".join(filter(None, [telling.reason or run.error or "The run was cancelled.", telling.note]))
    # A case that never ran is an error too: CI systems show a suite of skipped tests as green.
    problem = ElementTree.SubElement(element, "failure" if case.status == "failed" else "error", message=reason)
    lines = [reason, "", *(f"{check.status}: {check.check}: {check.detail}" for check in telling.checks), ""]
    problem.text = "\n".join([*lines, *(f"{message.role}: {message.text}" for message in telling.messages)]).strip()
    return element
