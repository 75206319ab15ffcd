import re

import pytest
import requests
from playwright.sync_api import expect

from blueprint.spec.folder import EXAMPLE_FOLDER, read_folder


@pytest.fixture
def every_url(api):
    from evals.urls import urlpatterns

    api.push(read_folder(EXAMPLE_FOLDER, ("evals",)), slug="shop")
    api.run("shop", "intake", repeat=2)
    paths = [re.sub(r"<int:\w+>", "1", str(url.pattern)).replace("<str:slug>", "intake") for url in urlpatterns]
    return [api.page_url(path) for path in paths]


def test_every_page_needs_sign_in_and_hides_from_other_workspaces(every_url, new_account):
    stranger, outsider = requests.Session(), requests.Session()
    outsider.get(new_account().sign_in_link())
    for session, expected in ((stranger, 302), (outsider, 404)):
        session.get(every_url[0].split("/w/")[0] + "/accounts/login/")
        csrf = {"X-CSRFToken": session.cookies["greenroom_csrf"]}
        for url in every_url:
            assert session.get(url, allow_redirects=False).status_code in (expected, 405), url
            assert session.post(url, headers=csrf, allow_redirects=False).status_code == expected, url


def test_no_page_is_wider_than_a_phone(every_url, page):
    page.set_viewport_size({"width": 390, "height": 800})
    pages = [url for url in every_url if "<title>" in page.request.get(url).text()]
    assert len(pages) >= 10
    for url in pages:
        page.goto(url)
        page.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, url


def test_setting_a_password_and_signing_in_with_it(api, page):
    page.get_by_text("Account", exact=True).click()
    page.get_by_role("link", name="Set a password").click()
    for box in page.locator("input[type=password]").all():
        box.fill("a long enough phrase")
    page.get_by_role("button", name="Save password").click()
    page.get_by_text("Account", exact=True).click()
    page.get_by_role("button", name="Sign out").click()

    for password, heading in (("wrong", "Sign in"), ("a long enough phrase", "Your apps")):
        page.get_by_label("Email").fill(api.member.user.email)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading")).to_have_text(heading)
