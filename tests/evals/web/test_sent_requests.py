"""The pages list what a run or a job really sent."""

from playwright.sync_api import expect

from tests.support.apps import app_files, case, python
from tests.support.scripted_model import call


def test_a_run_and_a_job_list_what_really_went_out(api, page, model, web):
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
    page.goto(api.page_url(f"evals/runs/{run['number']}/"))
    listed = page.get_by_role("list", name="Requests that were really sent").get_by_role("listitem")
    expect(listed).to_have_text([f"POST {web.url}/quote/seed → 200 (2 times)", f"PUT {web.url}/quote → 200 (2 times)"])
    assert "t0ken" not in page.content()

    page.goto(api.page_url("evals/models/"))
    page.get_by_label("Models", exact=True).fill("openai:one\nopenai:other")
    page.get_by_label("Trials of each").fill("1")
    page.get_by_role("button", name="Run side by side").click()
    expect(listed).to_have_text([f"POST {web.url}/quote/seed → 200 (2 times)", f"PUT {web.url}/quote → 200 (2 times)"])
