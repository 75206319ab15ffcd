"""What tools returned: its text, its rows, and which of those a sentence is about."""

import re
from bisect import bisect_left
from collections import defaultdict
from typing import Any

from chat_agent.agent.transcript import ToolCall
from evals.checks.grounding.stance import clause_before
from evals.checks.grounding.terms import Term, TermMention, Terms, term_of
from evals.checks.nested import leaves, nodes

_ID_FIELD = re.compile(r"(?:^|_)(?:ids?|number|no|code|ref|reference|sku|zip|postcode|phone|year|key|four|last4)$")
_UNIT_FIELD = re.compile(r"(?:^|_)(minute|min|hour|day|night|week|month|cent|pence|percent)s?(?:_|$)")
_TOKEN = re.compile(r"(?<![\w$€£.])\w+(?:-\w+)*(?![.,:]\d)")
_LEADS_TO_ID = re.compile(r"[\"' ]*(?:(?!and|but|while|unlike|like)[a-z]+ *){0,2}(?::\s*-?)?[ (#]*", re.I)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_REFERS_BACK = re.compile(r"\b(?:it|its|this|status)\b|^\W*$", re.I)


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()


def names_an_id(field: str) -> bool:
    return bool(_ID_FIELD.search(snake(field)))


def rows_of(value: Any) -> list[Any] | None:
    """The members of a list, or of an object that is keyed by id."""
    if isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values()):
        return list(value.values())
    return value if isinstance(value, list) else None


def result_text(result: Any) -> str:
    """One line a value. A field's name counts only if it holds something: `shipped_at: null` gives nothing."""
    lines = []
    for field, value in nodes(result):
        if value is None or value is False or value in ("", [], {}):
            continue
        if isinstance(value, dict | list):
            lines.append(field)
        elif isinstance(value, int | float):
            unit = _UNIT_FIELD.search(snake(field))
            lines.append(f"{field} = {'#' if names_an_id(field) else ''}{value} {unit[1] if unit else ''}")
        else:
            lines.append(f"{field} = {'#' if names_an_id(field) and str(value).isdecimal() else ''}{value}")
    return " ;\n".join(lines)


def id_of(value: object) -> str:
    return str(value).casefold().lstrip("#")


class Records:
    """What tool results have said of each row, by its id."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._nouns = {word for column in terms.status_columns for word in term_of(column.rpartition(".")[0])[-1:]}
        self.history: defaultdict[str, dict[str, list[set[Term]]]] = defaultdict(dict)
        """For each id and column, what each call said of it, the latest last."""
        self.columns_seen: set[str] = set()

    def learn(self, call: ToolCall) -> None:
        rows = [node for _, node in nodes(call.result) if isinstance(node, dict)]
        asked = [id_of(value) for name, value in call.args.items() if names_an_id(name)]
        found: defaultdict[tuple[str, str], set[Term]] = defaultdict(set)
        for row in rows:
            ids = [id_of(value) for name, value in row.items() if names_an_id(name) and isinstance(value, str | int)]
            for column, term in self._values_in(row):
                self.columns_seen.add(column)
                for record in ids or asked:
                    found[record, column].add(term)
        for (record, column), terms in found.items():
            self.history[record].setdefault(column, []).append(terms)

    def learn_action(self, call: ToolCall, term: Term) -> None:
        """A call such as `ship_job` changes its record even when its result does not say so."""
        for record in (id_of(value) for value in leaves(call.args) if isinstance(value, str | int)):
            for column in self._terms.columns[term]:
                said = self.history.get(record, {}).get(column)
                if said:
                    said.append(said[-1] | {term})

    def is_introduced(self, before: str) -> bool:
        """Whether the text ends as "job " or "order #" does, with the name of a table that has statuses."""
        words = term_of(before)
        return before.endswith(("#", " ")) and bool(words) and (words[-1] in self._nouns or before.endswith("#"))

    def _values_in(self, row: dict[str, Any]) -> list[tuple[str, Term]]:
        pairs = []
        for name, value in row.items():
            if isinstance(value, str) and len(value) <= 80:
                term = term_of(value)
                columns = self._terms.columns.get(term, [])
                named = [column for column in columns if snake(name).endswith(column.rpartition(".")[2].lower())]
                statuses = [column for column in columns if column in self._terms.status_columns]
                pairs += [(column, term) for column in named or statuses]
        return pairs


class Subjects:
    """The ids in one reply, which tell the row that each value is said of."""

    def __init__(self, text: str, records: Records) -> None:
        self._text = text
        self._ids = [token for token in _TOKEN.finditer(text) if self._is_id(token, records)]
        self._starts = [token.start() for token in self._ids]

    def of(self, mention: TermMention) -> list[str]:
        """The records that the mention may be said of. Empty if the reply does not make it clear."""
        index = bisect_left(self._starts, mention.start)
        earlier = self._ids[max(index - 4, 0) : index]
        later = self._ids[index : index + 1]
        between = self._text[max(earlier[-1].end(), mention.start - 400) : mention.start] if earlier else "\n"
        clause = clause_before(self._text, mention.start)
        if later and (not earlier or len(between) > len(clause)):
            gap = self._text[mention.end : min(later[0].start(), mention.end + 40)]
            if len(gap) < 40 and _LEADS_TO_ID.fullmatch(gap):
                return [id_of(later[0][0])]
        if "respectively" in self._text[mention.end : mention.end + 80]:
            return [id_of(token[0]) for token in earlier]
        if earlier and (not _SENTENCE_END.search(between) or _REFERS_BACK.search(clause)):
            return [id_of(earlier[-1][0])]
        return []

    def _is_id(self, token: re.Match[str], records: Records) -> bool:
        if token[0].isdecimal() and len(token[0]) < 3 and id_of(token[0]) in records.history:
            return not re.match(r" (?!is|was|has|and)[a-z]+s\b", self._text[token.end() : token.end() + 20])
        if id_of(token[0]) in records.history:
            return True
        before = self._text[max(token.start() - 24, 0) : token.start()]
        return any(map(str.isdecimal, token[0])) and records.is_introduced(before)
