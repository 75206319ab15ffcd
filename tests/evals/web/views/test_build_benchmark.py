"""The operator's report on Build evals."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support import build_scenes
from tests.support.audit import problems_of
from tests.support.command_line import run_command
from tests.support.site import Session


def test_only_an_operator_sees_the_report_and_no_builders_page_links_to_it(site, page, api, model, tmp_path):
    build_scenes.script(model)
    url, out = f"{site.url}/operator/build-evals/", Path(site.environment["GREENROOM_HOME"]) / "build-evals" / "first"
    done = run_command(
        "build-evals", "run", "good", "misbound", "--prompts", build_scenes.write_catalog(tmp_path), "--out", out
    )
    assert done.returncode == 0, done.stderr
    for address in (url, f"{url}first/catalog.good.1/"):
        assert (Session().get(address, allow_redirects=False).status_code, page.goto(address).status) == (302, 404)

    type(api.member.user).objects.filter(pk=api.member.user.pk).update(is_operator=True)
    assert "build-evals" not in page.goto(site.url).text()
    page.goto(url)
    expect(page.get_by_role("row", name="working 2 of 3 (67%)")).to_be_visible()
    expect(page.get_by_text("The run allowed no retries.")).to_be_visible()
    assert problems_of(page) == []
    page.get_by_role("link", name="misbound 1").click()
    expect(page.get_by_text("set_tool.roles: expected [member], got null")).to_be_visible()
    assert problems_of(page) == []
