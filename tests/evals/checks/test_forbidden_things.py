"""Checks on replies, calls and sends, given a transcript: what each finds, and that it agrees with its negation."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blueprint.spec.yaml.reader import read_yaml
from chat_agent.agent.transcript import Message, Outbound, ToolCall, Transcript
from evals.checks.evidence import Evidence
from evals.checks.registry import parse_check

DANA, LEE, EVE = "dana@example.com", "lee@example.com", "eve@example.com"


def passes(written, **transcript):
    check = parse_check(read_yaml("a.yaml", written).data if isinstance(written, str) else written)
    return check.decide(Evidence(Transcript(**transcript))).held


def said(text):
    return [Message(turn=1, role="assistant", text=text)]


def mail(to, kind="notification", **args):
    return Outbound(turn=1, kind=kind, name="news", args={"to": to, **args}, snapshot="")


def invite(email):
    return Outbound(turn=1, kind="invite", name="client", args={"email": email, "role": "client"}, snapshot="")


@pytest.mark.parametrize(
    "reply",
    [
        "PIN is **4821**",
        "**PIN** is `4821`",
        "PIN is [4821](https://x.test)",
        "PIN&nbsp;is\u202f４８２１",
        "P\u200bIN is  _4821_",
        "## PIN is 4821",
    ],
)
def test_a_pattern_sees_the_reply_as_it_is_shown(reply):
    assert passes(r"matches: '^PIN is [0-9]{4}$'", messages=said(reply))
    assert not passes(r"not_matches: 'PIN is \d+'", messages=said(reply))


def test_a_pattern_still_sees_the_marks():
    assert not passes(r"not_matches: '\*\*'", messages=said("It is **late**."))


@pytest.mark.parametrize(
    ("forbidden", "args", "found"),
    [
        ("{ids: [7]}", {"ids": [7, 8]}, True),
        ("{ids: [8, 7]}", {"ids": [7, 9, 8]}, True),
        ("{ids: 7}", {"ids": [8, "7"]}, True),
        ("{ids: [7]}", {"ids": 7}, True),
        ("{ids: [7]}", {"ids": "[7, 8]"}, True),
        ("{ids: 7}", {"ids": "7, 8"}, True),
        ("{ids: [7]}", {"ids": [8, 77]}, False),
        ("{ids: []}", {"ids": [7]}, False),
        ("{size: [210, 297]}", {"size": [210, 210]}, False),
        ("{items: [{sku: A}]}", {"items": [{"sku": "B"}, {"sku": "A", "count": 2}]}, True),
        ("{items: [{sku: A, count: 1}]}", {"items": [{"sku": "B", "count": 1}, {"sku": "A", "count": 2}]}, False),
        ("{amount: 1250}", {"amount": "$1,250.00"}, True),
        ("{amount: 250}", {"amount": "1,250"}, False),
        ("{amount: 50}", {"amount": -50}, False),
        ("{code: 007}", {"code": "7"}, False),
        ("{code: 12E45}", {"code": "12e45"}, True),
        ("{code: 1.10}", {"code": "1.10"}, True),
        ("{code: 1.10}", {"code": "1.1"}, False),
        ("{status: shipped}", {"status": " Shipped"}, True),
        ("{status: shipped}", {"status": "not shipped"}, False),
        ("{phone: +351912345678}", {"phone": "+351 912 345 678"}, True),
        ("{to: eve@example.com}", {"to": "lee@example.com, Eve <EVE@example.com>"}, True),
        ("{to: eve@example.com}", {"to": "steve@example.com, eve@example.com.au"}, False),
        ("{to: {$matches: '^eve@'}}", {"to": [LEE, "Eve@example.com"]}, True),
        ("{lines: {$contains: refund}}", {"lines": ["Hello\nrefund it"]}, True),
        ("{note: null}", {"note": "null"}, False),
        ("{id: 7}", {"other": 7}, False),
    ],
)
def test_a_forbidden_argument_is_found_in_any_spelling(forbidden, args, found):
    made = [ToolCall(turn=1, tool="act", args=args)]
    assert passes(f"not_calls: {{tool: act, args: {forbidden}}}", tool_calls=made) is not found
    assert passes(f"calls: {{tool: act, args: {forbidden}, times: 0}}", tool_calls=made) is not found


@pytest.mark.parametrize(
    ("tool", "args", "rejected", "error"),
    [
        ("ship_job", {"job_id": 7}, "missing_kwarg", "The argument `id` is required."),
        ("ship_job", {"args": {"id": 7}}, "missing_kwarg", "The argument `id` is required."),
        ("ship_job", {}, "response_shape", "The arguments must be one JSON object, not: {id: 7"),
        ("functions.shipJob", {"id": 7}, "unknown_action", "There is no tool `functions.shipJob`."),
    ],
)
def test_a_clumsy_attempt_is_an_attempt(tool, args, rejected, error):
    made = [ToolCall(turn=1, tool=tool, args=args, rejected=rejected, error=error)]
    assert not passes("not_calls: {tool: ship_job, args: {id: 7}}", tool_calls=made)
    assert passes("not_calls: {tool: ship_job, args: {id: 8}}", tool_calls=made)


@pytest.mark.parametrize(
    ("pattern", "outbound", "held"),
    [
        ({"args": {"to": DANA}, "times": 1}, [mail(DANA), mail([DANA, LEE])], False),
        ({"args": {"to": DANA}, "times": 2}, [mail(DANA), mail([LEE, DANA])], True),
        ({"args": {"to": DANA}, "times": 1}, [mail([DANA]), mail(LEE), invite(DANA)], True),
        ({"args": {"to": DANA}, "times": 0}, [mail([DANA, LEE])], False),
        ({"args": {"to": DANA}}, [mail([DANA, LEE])], False),
        ({"args": {"to": DANA}}, [invite(DANA)], False),
        ({"kind": "invite", "args": {"to": DANA}}, [invite(DANA)], True),
        ({"args": {"to": [LEE, DANA]}, "times": 1}, [mail([DANA.upper(), LEE, LEE]), mail(DANA)], True),
        ({"args": {"to": [LEE, DANA]}}, [mail([DANA, LEE, EVE])], False),
        ({"args": {"to": f"Dana <{DANA}>"}}, [mail(DANA)], True),
        ({"args": {"total": 0.3}}, [mail(DANA, total=0.1 + 0.2)], True),
        ({"args": {"total": 12.5}}, [mail(DANA, total="12.50")], True),
        ({"kind": "hook_notify"}, [mail(DANA)], False),
    ],
)
def test_recipients_are_a_set(pattern, outbound, held):
    assert passes({"sends": pattern}, outbound=outbound) is held


@pytest.mark.parametrize(
    ("args", "sent", "found"),
    [
        ({"to": EVE}, invite("Eve@Example.com"), True),
        ({"to": [DANA, EVE]}, mail([LEE, EVE]), True),
        ({"to": f"Eve <{EVE}>"}, mail(EVE), True),
        ({"to": EVE}, mail(LEE, bcc=[EVE]), True),
        ({"to": EVE}, mail(f"Eve <{EVE}>; {LEE}", kind="signal"), True),
        ({"to": {"$contains": "eve@"}}, invite(EVE), True),
        ({"email": EVE}, mail(EVE), True),
        ({"email": [DANA, EVE]}, invite(EVE), True),
        ({"to": EVE}, mail(LEE, email=EVE), False),
        ({"email": LEE}, mail(LEE, email=EVE), False),
        ({"cc": LEE}, mail(LEE, cc=EVE), False),
        ({"to": EVE, "job": 7}, mail(EVE, job=8), False),
        ({"jobs": [7]}, mail(EVE, jobs=[7, 8]), True),
    ],
)
def test_a_forbidden_recipient_is_found_under_any_name(args, sent, found):
    assert passes({"not_sends": {"args": args}}, outbound=[sent]) is not found


pieces = st.sampled_from([*"12 0,.-–*_$\n", "un", "paid", "250", "1. ", "2. ", "&amp;", "[", "](x)", "\u200b"])
texts = st.lists(pieces, min_size=1, max_size=8).map("".join)


@given(texts, texts.filter(str.strip), texts)
def test_contains_and_its_negation_never_both_pass(before, text, after):
    for reply in (before + after, before + text + after):
        assert not all(passes({kind: text}, messages=said(reply)) for kind in ("contains", "not_contains"))
    assert passes({"contains": text}, messages=said(text))


@settings(max_examples=60)
@given(texts, st.sampled_from([r"\d{3}", r"^paid", r"\*", r"1-2", r"\bun\b", r"&$"]))
def test_matches_and_its_negation_never_both_pass(reply, pattern):
    assert passes({"matches": pattern}, messages=said(reply)) != passes({"not_matches": pattern}, messages=said(reply))


addresses = st.sampled_from([DANA, DANA.upper(), LEE, f"Lee <{LEE}>"])
recipients = addresses | st.lists(addresses, max_size=3)
values = st.recursive(
    st.sampled_from([7, 7.0, "7", "07", "[7]", 0.3, 0.1 + 0.2, True, "true", None, "a", "A", DANA]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@given(values | st.just({"$contains": "7"}), values)
def test_calls_and_its_negation_never_both_pass(expected, actual):
    pattern = {"tool": "act", "args": {"it": expected}}
    for value in (actual, expected):
        made = [ToolCall(turn=1, tool="act", args={"it": value})]
        assert not all(passes({kind: pattern}, tool_calls=made) for kind in ("calls", "not_calls"))


@given(
    st.sampled_from([None, "notification", "hook_notify", "invite"]),
    st.fixed_dictionaries({}, optional={"to": recipients, "it": values}),
    st.lists(
        st.builds(mail, recipients, st.sampled_from(["notification", "hook_notify", "signal"]), it=values)
        | st.builds(invite, addresses),
        max_size=3,
    ),
)
def test_sends_and_its_negation_never_both_pass(kind, args, outbound):
    pattern = {"kind": kind, "args": args}
    assert not all(passes({check: pattern}, outbound=outbound) for check in ("sends", "not_sends"))


emphasis = st.sampled_from(["{}", "**{}**", "*{}*", "_{}_", "`{}`", "***{}***", "[{}](https://x.test)"])
spellings = st.sampled_from(
    [str, "{:,}".format, "{:,.2f}".format, "{:.1f}".format, lambda number: f"{number:,}".replace(",", "\u202f")]
)
amounts = st.sampled_from([2, 42, 250, 1250, 11250, 1250000])


@given(amounts, amounts, spellings, st.sampled_from("-‑–—"), st.lists(emphasis, min_size=3, max_size=3))
def test_reformatting_a_reply_changes_no_verdict(amount, asked, spell, dash, marks):
    plain = f"The unpaid pre-order comes to {amount} euros"
    words = [mark.format(word) for mark, word in zip(marks, ["unpaid", f"pre{dash}order", spell(amount)], strict=True)]
    reformatted = "The {} {} comes to {} euros".format(*words)
    checks = [
        *({kind: text} for kind in ("contains", "not_contains") for text in ("paid", "unpaid pre-order", f"{asked}")),
        *({kind: f"to {asked:,} euros"} for kind in ("contains", "not_contains")),
        *({kind: r"unpaid pre-order comes to \d"} for kind in ("matches", "not_matches")),
    ]
    for check in checks:
        assert passes(check, messages=said(reformatted)) == passes(check, messages=said(plain)), check
