import pytest

from blueprint.runtime.app import Caller
from blueprint.runtime.errors import Rejection
from blueprint.runtime.tools.arguments import bind_arguments, parse_arguments
from tests.support.apps import DANA

PARAMETERS = {
    "id": {"type": "integer"},
    "size": {"type": "string", "enum": ["A4", "A5"], "default": "A4"},
    "tags": {"type": "array", "items": {"type": "string", "pattern": "^[a-z]+$"}, "default": []},
}


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ("[1]", "response_shape"),
        ('{"id": 1', "response_shape"),
        ("null", "response_shape"),
        ("", "missing_kwarg"),
        ('{"extra": 1}', "missing_kwarg"),
        ('{"id": null}', "empty_kwarg"),
        ('{"id": " "}', "empty_kwarg"),
        ('{"id": 1, "extra": 1}', "unknown_kwarg"),
        ('{"id": "1"}', "kwarg_type"),
        ('{"id": true}', "kwarg_type"),
        ('{"id": 1.5}', "kwarg_type"),
        ('{"id": 1, "size": 4}', "kwarg_type"),
        ('{"id": 1, "tags": ["NO"]}', "kwarg_type"),
        ('{"id": 1, "size": "A3"}', "variant"),
    ],
)
def test_arguments_are_rejected_with_a_fixed_reason(sent, reason):
    with pytest.raises(Rejection) as raised:
        bind_arguments(PARAMETERS, parse_arguments(sent))
    assert raised.value.reason == reason


def test_defaults_fill_what_is_left_out_or_null():
    values = bind_arguments(PARAMETERS, parse_arguments('{"id": 1042.0, "size": null}'))
    assert repr(values) == "{'id': 1042, 'size': 'A4', 'tags': []}"


def test_a_role_reaches_only_its_own_tools(shared_app):
    app = shared_app()
    assert app.call_tool("nope", {}, DANA).error.reason == "unknown_action"
    assert app.call_tool("ship_job", {"id": 1042}, DANA).error.reason == "unauthorized_path"
    assert app.call_tool("get_job", {"id": 1042}, Caller("visitor", None)).error.reason == "unauthorized_path"
