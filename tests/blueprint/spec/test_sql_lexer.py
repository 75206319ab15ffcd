import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.spec.sql_lexer import placeholder_names, split_statements, tokens_of

STATEMENTS = [
    "select 'a;b', 'it''s; :no'",
    r"select E'\'; :no', 'ends in \'",
    'select "odd;:name" from t',
    "select /* one /* two; */ still; :no */ 1",
    "select 1 -- not here; :no\n + 1",
    "do $body$ begin perform $$;$$; x := 1; end $body$",
    "create rule r as on insert to t do (select 1; select 2)",
    "create function f() returns int begin atomic select case when true then 1 end; select 2; end",
    "select a$b$c, x::int, list[1:n] from t",
]


@given(st.lists(st.tuples(st.sampled_from(STATEMENTS), st.sampled_from([";", ";\n", " ; ;\n-- ;\n", ";/*;*/\n\n"]))))
def test_statements_come_back_whole_with_their_lines(pieces):
    script, expected = "", []
    for statement, separator in pieces:
        expected.append((statement, script.count("\n") + 1, ()))
        script += statement + separator
    assert [(found.text, found.line, found.placeholders) for found in split_statements(script)] == expected


@given(st.text("'\"$;:/*-\\\n()eE a", max_size=40))
def test_splitting_any_text_loses_only_the_semicolons_between_statements(script):
    remaining = [token.text for token in tokens_of(script)]
    for statement in split_statements(script):
        while remaining[0] == ";":
            del remaining[0]
        own = [token.text for token in tokens_of(statement.text)]
        assert own
        assert remaining[: len(own)] == own
        assert [again.text for again in split_statements(statement.text)] == [statement.text]
        del remaining[: len(own)]
    assert set(remaining) <= {";"}


@pytest.mark.parametrize("unclosed", ["'a; b", '"a; b', "$$a; b", "/* a; b", "(a; b", r"E'a\'; b"])
def test_what_is_left_unclosed_runs_to_the_end(unclosed):
    found = split_statements(f"select 1; select {unclosed}")
    assert [statement.text for statement in found] == ["select 1", f"select {unclosed}"]


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("select :id::int, :me.email, :now", ["id", "me.email", "now"]),
        ("select list[:index], array[:a, :b] where x=:x", ["index", "a", "b", "x"]),
        ("select '12:30', f(a := 1)", []),
    ],
)
def test_placeholders(sql, names):
    assert placeholder_names(sql) == names


def test_copy_takes_its_data():
    copy, after = split_statements("copy t from stdin;\n1\tit's; fine\n\\.\nselect 1")
    assert (copy.copy_data, after.text, after.line) == ("1\tit's; fine\n", "select 1", 4)


@given(st.text("'\"$;:/*-\\\n()eE a", max_size=40))
def test_tokens_are_pieces_of_the_text_in_order(script):
    position = 0
    for token in tokens_of(script):
        assert position <= token.start < token.end
        assert script[token.start : token.end] == token.text
        position = token.end


@given(st.sampled_from(STATEMENTS), st.sampled_from(["$x$", "$function$"]))
def test_a_dollar_quoted_body_comes_back_whole(body, quote):
    assert [token.body for token in tokens_of(f"do {quote}{body}{quote};") if token.kind == "dollar"] == [body]
