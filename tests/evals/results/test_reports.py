"""Results as files for other programs. What people and models wrote stays text in each."""

import csv
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from chat_agent.agent.transcript import Message, ToolCall
from evals.results.outcomes import with_cases
from evals.results.records import CaseResult, CheckResult, ResultFile, RunResult, Trial
from evals.results.reports.formats import FORMATS

AWKWARD = "a | b `c` ``d`` <img src=x> [link](https://example.com) @team #12\n\n# Heading \\"


def written(format, text, status="failed", cases=1, **run):
    trial = Trial(
        status=status,
        reason=text if status != "skipped" else None,
        messages=[Message(turn=1, role="user", text=text), Message(turn=1, role="assistant", text=text)],
        tool_calls=[ToolCall(turn=1, tool="get_job", args={"id": 7}, result=[])],
        checks=[CheckResult(check="query", status="failed", detail=text)],
    )
    results = [CaseResult(name=text, status=status, trials=[trial])] * cases
    overall = "error" if status == "skipped" else status
    result = with_cases(RunResult(set="s", name=text, status=overall, model="m", **run), results)
    return FORMATS[format].write(ResultFile(status=overall, runs=[result]))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "a;=1+1", "a\n=1+1"])
def test_no_csv_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(text):
    out = written("csv", text).removeprefix("\ufeff")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(out, newline=""), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]
    (row,) = csv.DictReader(io.StringIO(out, newline=""))
    assert row["replies"].replace("'", "") == text


def test_ordinary_text_reaches_the_csv_unchanged():
    text = 'Olá, "Dana";\n- one\n- two'
    (row,) = csv.DictReader(io.StringIO(written("csv", text).removeprefix("\ufeff"), newline=""))
    assert (row["case"], row["status"], row["tool calls"], row["cost usd"]) == (text, "failed", "get_job(id: 7)", "")


def test_markdown_shows_names_and_reasons_as_they_were_written():
    class Rendered(HTMLParser):
        tags, code = [], []

        def handle_starttag(self, tag, attributes):
            self.tags.append(tag)

        def handle_data(self, data):
            if "@team" in data:
                self.code.append((self.tags[-1], data.replace("¦", "|")))

    page = Rendered()
    page.feed(MarkdownIt("commonmark").enable("table").render(written("markdown", AWKWARD)))
    assert page.code == [("code", " ".join(AWKWARD.split()))] * 4
    assert (page.tags.count("td"), {"img", "a", "h1"} & set(page.tags)) == (5, set())


def test_markdown_fits_a_comment_and_never_calls_a_broken_run_green():
    assert len(written("markdown", "x" * 500, cases=1000)) < 65_536
    broken = written("markdown", "x", "skipped", cases=3, error="1.sql:2: The migration failed.")
    assert ("reached no verdict" in broken, "✅" in broken, broken.count("The migration failed")) == (True, False, 1)


def test_junit_gives_the_reason_the_check_and_what_the_agent_did():
    failure = ElementTree.fromstring(written("junit", AWKWARD)).find(".//failure")
    assert (failure.get("message"), failure.get("type")) == (AWKWARD, "query")
    assert "tool: get_job(id: 7) -> []" in failure.text


@pytest.mark.parametrize("format", ["markdown", "junit"])
def test_what_the_migrations_skipped_is_reported(format):
    assert "1.sql:2: OWNER TO was skipped" in written(format, "x", "passed", notes=["1.sql:2: OWNER TO was skipped"])


def test_junit_keeps_markup_as_text_and_stays_well_formed():
    text = '</failure><testcase name="forged"/> ]]> &amp; "\x1b[0m'
    (case,) = ElementTree.fromstring(written("junit", text).encode()).iter("testcase")
    assert case.get("name") == text.replace("\x1b", "\ufffd")
