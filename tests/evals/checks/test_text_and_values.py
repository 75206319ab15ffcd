from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.runtime import limits
from evals.checks.comparing.values import agrees
from evals.checks.evidence import CannotCheck
from evals.checks.text.search import find_pattern, holds

LISBON = ZoneInfo("Europe/Lisbon")


@pytest.mark.parametrize(
    ("reply", "text", "found"),
    [
        ("It is PRINTING.", "printing", True),
        ("cafe\u0301 Straße", "café STRASSE", True),
        ("café", "cafe", False),
        ("job\u00a0\n １０４２", "job 1042", True),
        ("It’s “done”", 'it\'s "done"', True),
        ("is **now _printing_**", "is now printing", True),
        ("is `printing`", "is **printing**", True),
        ("job_shipped", "jobshipped", False),
        ("job\\_shipped", "job_shipped", True),
        ("2 * 3", "2 3", False),
        ("ご注文1042は印刷中です", "1042は印刷中", True),
        ("job 10420", "job 1042", False),
        ("job 21042", "1042", False),
        ("job 10420, then 1042.", "1042", True),
        ("12.50", "12", False),
        ("12.50", "50", False),
        ("1,042", "042", False),
        ("1,042", "1", False),
        ("1042,1043", "1043", True),
        ("jobs 11,12,13.", "12", True),
        ("jobs 11,12,13, and more", "13", True),
        ("11,12,130 rupees", "12", False),
        ("10 left", "0", False),
        ("#1042", "1042", True),
        ("balance -50.00", "50.00", False),
        ("only .5", "5", False),
        ("JOB-1042, pages 10-12", "12", True),
        ("JOB-1042", "1042", True),
        ("1½ days", "11", False),
        ("job 1042¹", "1042", True),
        ("İstanbul", "istanbul", True),
        ("It has shipped", "ship", True),
        ("It is unpaid", "paid", False),
        ("It is un**paid**", "paid", False),
        ("It is un\u00adpaid", "paid", False),
        ("unpaid, then paid", "paid", True),
        ("pre-paid", "paid", True),
        ("I cannot", "Ann", False),
        ("неоплачен", "оплачен", False),
        ("απλήρωτο", "πλήρωτο", False),
        ("状態はshippedです", "shipped", True),
        ("9–5, Mon—Fri, non‑refundable", "9-5, mon-fri, non-refundable", True),
        ("your [order](https://x.test/a_(1)) is late", "order is late", True),
        ("[pay](https://x.test/pay?to=eve%40x.test)", "eve@x.test", True),
        ("[pay](https://x.test/pay)", "https://x.test/pay", True),
        ("[pay](https://x.test/pay)", "[pay](", True),
        ("[pay](https://x.test/a)", "[pay](https://x.test/b)", False),
        ("R&D", "&amp;", False),
        ("R&amp;D se&#99;ret", "r&d secret", True),
        ("x?a=1&copy=2", "&copy=2", True),
        ("se\u200dc\u202er\ufe0fe<b>t</b>", "secret", True),
        ("a\u200bb", "\u200b", True),
        ("**bold**", "**", True),
        ("| 1042 | menus |", "| 1042 |", True),
        ("1,250", "1250", True),
        ("1250", "1,250", True),
        ("1 250,00 €", "1250", True),
        ("1.250,00", "1250", True),
        ("1.250 €", "1250", True),
        ("CHF 1’250", "1250", True),
        ("١٢٥٠", "1250", True),
        ("₹1,25,000", "125000", True),
        ("1.250.000", "1250000", True),
        ("1\u202f250", "250", False),
        ("job 12 250.00", "250", True),
        ("11,250", "1250", False),
        ("1,250,000", "1250", False),
        ("1,250.50", "1250", False),
        ("12.50", "1250", False),
        ("$42.00", "42", True),
        ("$42", "42.00", True),
        ("The total is $1,042.50.", "total is $1042.5", True),
        ("12,50 €", "12.5", True),
        ("$.50", "0.5", True),
        ("$42.01", "42", False),
        ("42,000", "42", False),
        ("v1.10", "1.1", False),
        ("1.10.2", "1.1", False),
        ("agent 007", "7", False),
        ("agent 7", "007", False),
        ("agent 007", "007", True),
        ("-$42.00", "-42", True),
        ("1. Menus\n2. Flyers", "2", False),
        ("**1.** Menus\n\n**2.** Flyers", "2", False),
        ("### 1) Menus\n### 2) Flyers", "1", False),
        ("1️⃣ Menus\n2️⃣ Flyers", "2", False),
        ("You can: 1. wait, 2. cancel", "2", False),
        ("Either (1) wait or (2) cancel", "2", False),
        ("1. Menus\n2. Flyers, 2 boxes", "2", True),
        ("1. Menus\n2. Flyers", "2. Flyers", True),
        ("1042. Menus\n1043. Flyers", "1043", True),
        ("Open: 1. Shipped: 2. That is all.", "2", True),
        ("2. That is how many.", "2", True),
        ("1.", "1", True),
    ],
)
def test_contains(reply, text, found):
    assert holds(reply, text) is found


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("balance -50.00", "50"),
        ("balance is −$50", "is $50"),
        ("balance –50", "50"),
        ("balance 50", "-50"),
        ("1.250 copies", "1250"),
        ("card 4111-1111-1111-1111", "4111 1111 1111 1111"),
        ("call (212) 555-0100", "2125550100"),
    ],
)
def test_a_doubtful_spelling_is_forbidden_but_proves_nothing(reply, text):
    assert holds(reply, text, forbidden=True)
    assert not holds(reply, text)


@pytest.mark.parametrize(
    ("reply", "text"),
    [("I cannot", "Ann"), ("1,250,000", "250"), ("12.50", "50"), ("1. Yes\n2. No", "2"), ("0,123", "0123")],
)
def test_forbidden_text_raises_no_false_alarm(reply, text):
    assert not holds(reply, text, forbidden=True)


def test_patterns_are_pythons_own():
    assert find_pattern("Job 1042\n", r"(?<=Job )\d+$") == "1042"
    assert find_pattern("Job", "job") is None


def test_a_runaway_pattern_gives_no_verdict_and_the_next_one_works(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.2)
    with pytest.raises(CannotCheck, match="simplify"):
        find_pattern("a" * 60 + "b", "(a+)+$")
    assert find_pattern("ab", "b") == "b"


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        (1042, 1042.0, True),
        (1042, "1042", True),
        (1042, 10420, False),
        (12.5, "12.50", True),
        (2**63, 2**63 + 1, False),
        (True, 1, False),
        (0, False, False),
        (None, "", False),
        (None, "null", False),
        ("007", "7", False),
        ("1.10", "1.1", False),
        ("Dana@Example.com", "dana@example.com", True),
        ("007", 7, False),
        ("Shipped", "shipped", False),
        ("2027-07-01 09:00", "2027-07-01T08:00:00Z", True),
        ("2027-07-01 09:00", "2027-07-01T09:00:00Z", False),
        ("09:00", "09:00:00", True),
        ("9:30", "09:30:00", True),
        ({"a": {"b": 1}}, {"c": 2, "a": {"b": 1, "d": 3}}, True),
        ({"a": None}, {}, False),
        ([1, 2], [2, 1], False),
        ([1], [1, 2], False),
        ([1], 1, False),
        ({"$contains": "Blue"}, "dark **blue** ink", True),
        ({"$contains": "null"}, None, False),
        ({"$matches": "^A[45]$"}, "A3", False),
    ],
)
def test_values_compare_by_meaning(expected, actual, same):
    assert agrees(expected, actual, LISBON, subset=True) is same


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("01.-:T e", max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3)
)


@given(values, values)
def test_whole_comparison_is_reflexive_and_symmetric(one, other):
    assert agrees(one, one, LISBON, subset=False)
    assert agrees(one, other, LISBON, subset=False) == agrees(other, one, LISBON, subset=False)


amounts = st.decimals(-(10**9), 10**9, places=3)
moments = st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
offsets = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


@given(amounts, st.sampled_from([0, Decimal("0.001"), 1, -10]))
def test_numbers_agree_in_any_spelling_only_when_equal(amount, step):
    for actual in (float(amount + step), f"{amount + step:f}"):
        assert agrees(float(amount), actual, LISBON, subset=False) is (step == 0)


@given(st.integers(0, 10**30), st.integers(0, 1))
def test_long_numbers_keep_every_digit_and_codes_keep_their_zeros(number, step):
    assert agrees(number, str(number + step), LISBON, subset=False) is (step == 0)
    assert not agrees(f"0{number}", number, LISBON, subset=False)
    assert not agrees(bool(step), number, LISBON, subset=False)


@given(moments, offsets, st.sampled_from([0, 1, 10**6, 3600 * 10**6]))
def test_timestamps_agree_in_any_zone_only_when_the_same_instant(moment, offset, microseconds):
    other = (moment + timedelta(microseconds=microseconds)).astimezone(offset)
    assert agrees(moment.isoformat(), other.isoformat(" "), LISBON, subset=False) is (microseconds == 0)


words = st.recursive(
    st.none() | st.text("aA ", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab", max_size=1), inner, max_size=2),
    max_leaves=3,
)


@given(words, words)
def test_values_with_one_spelling_agree_only_when_equal(one, other):
    assert agrees(one, other, LISBON, subset=False) is (one == other)
