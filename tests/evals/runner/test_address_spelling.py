"""The test user's address is in lower case, unless the seed or the app's code spells it as the set does."""

from tests.support.apps import case, first_trial, python
from tests.support.scripted_model import call, echo


def test_me_email_is_lower_case_unless_the_app_knows_its_capitals(run_cases, model):
    model.on("Who?", call("who"), echo)
    who = python("return [me['email'], me['email'] == 'Boss@Example.com']") | {"roles": ["client"]}
    app = {"sql": "create table people (email text, extra jsonb);", "tools": {"who": who}}
    seed = """insert into people values
        ('omar@example.com', null), ('Kept@Example.com', '{"cc": ["O''Neil@Example.com"]}'),
        ('JoAnn@Example.com', null)"""
    expected = {
        "Omar@Example.com": "omar@example.com",
        "Ann@Example.com": "ann@example.com",
        "Kept@Example.com": "Kept@Example.com",
        "O'Neil@Example.com": "O'Neil@Example.com",
        "Boss@Example.com": "Boss@Example.com",
    }
    cases = [case("Who?", {"calls": "who"}, name=email, user={"email": email}) for email in expected]
    run = run_cases(*cases, app=app, seed={"sql": seed})
    trials = [first_trial(run, position) for position in range(len(cases))]
    assert [each.tool_calls[0].result[0] for each in trials] == list(expected.values())
    assert [each.user for each in trials] == list(expected.values())
