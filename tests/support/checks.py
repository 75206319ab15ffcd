"""Deciding one check on a made-up transcript, and the example that each kind's tests give of it."""

from dataclasses import dataclass

from hypothesis import strategies as st

from blueprint.spec.yaml.reader import read_yaml
from chat_agent.agent.transcript import Message, Transcript
from evals.checks.evidence import Evidence
from evals.checks.registry import parse_check

DANA, LEE, EVE = "dana@example.com", "lee@example.com", "eve@example.com"
values = st.recursive(
    st.sampled_from([7, 7.0, "7", "07", "[7]", 0.3, 0.1 + 0.2, True, "true", None, "a", "A", DANA]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@dataclass
class Example:
    """One check on the test app: as a set writes it, as a spreadsheet's cell does, and as a page says it."""

    written: str
    cell: str
    sentence: str


def check_of(written):
    return parse_check(read_yaml("a.yaml", written).data if isinstance(written, str) else written)


def finding(written, changes=(), **transcript):
    return check_of(written).decide(Evidence(Transcript(**transcript), changes))


def passes(written, **transcript):
    return finding(written, **transcript).held


def said(text):
    return [Message(turn=1, role="assistant", text=text)]
