from datetime import UTC, datetime

from blueprint.runtime.http.web_settings import CannedAnswer
from tests.support.apps import DANA, python


def test_a_replayed_call_gets_recorded_answers_and_an_earlier_time_and_can_lose_its_writes(start_app, web):
    tool = f"""
        sql("update jobs set note = :note", note=http("POST", "{web.url}")["text"])
        signal("job_changed")
        return now.year
    """
    app = start_app(tools={"it": python(tool)}, environment={"GREENROOM_HTTP_ALLOW": "127.0.0.1"})
    app.time_behind = datetime.now(UTC) - datetime(2020, 6, 1, tzinfo=UTC)

    def recorded(request):
        return CannedAnswer.parse({"url": request.url, "text": "heard"})

    for keep_writes, note in ((False, None), (True, "heard")):
        outcome = app.replay_call("it", {}, DANA, recorded, keep_writes=keep_writes)
        assert (outcome.result, len(outcome.outbound), bool(outcome.events)) == (2020, 1, keep_writes)
        assert app.read("select note from jobs", DANA) == [{"note": note}]
    assert web.requests == []
