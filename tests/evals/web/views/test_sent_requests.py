"""The pages list what a run or a job really sent."""

from tests.support.apps import app_files, case, python
from tests.support.builder import Builder
from tests.support.command_line import eventually
from tests.support.scripted_model import call


def test_a_run_and_a_job_list_what_really_went_out(api, model, web):
    model.on("Go", call("it"), "Done.")
    signed_in = web.url.replace("://", "://user:t0ken@")
    tool = python(f"http('POST', '{signed_in}/sms')\nhttp('GET', '{web.url}/page')\nhttp('PUT', '{web.url}/quote')")
    written = {
        "http": [{"url": f"{web.url}/sms"}, {"url": f"{web.url}/quote", "real": True}],
        "seed": {"python": f"http('POST', '{signed_in}/quote/seed')"},
        "cases": [case("Go", {"calls": "it"})],
    }
    api.push(app_files(tools={"it": tool}, sets={"a": written}))
    run = api.run("shop", "a", repeat=2)
    assert (run["status"], [sent["times"] for sent in run["sent"]]) == ("passed", [2, 2])
    builder = Builder(api)
    listed = '[aria-label="Requests that were really sent"] li'
    sent = [f"POST {web.url}/quote/seed → 200 (2 times)", f"PUT {web.url}/quote → 200 (2 times)"]
    page = builder.get(f"evals/runs/{run['number']}/")
    assert (page.texts(listed), "t0ken" in page.text) == (sent, False)

    typed = {"Models": "openai:one\nopenai:other", "Trials of each": "1"}
    page = builder.get("evals/models/").press("Run side by side", typed)
    eventually(lambda: not api.app.jobs.get().is_active)
    assert page.reload().texts(listed) == sent
