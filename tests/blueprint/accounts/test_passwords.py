import os

from playwright.sync_api import expect

from tests.support.forking import run_forked
from tests.support.site import Session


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
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def test_an_operator_can_let_someone_replace_a_forgotten_password(api, site):
    user = api.member.user
    user.set_password("a phrase that was forgotten")
    user.save()
    earlier, later = api.session(), Session()
    done = run_forked(("link", user.email, "--forget-password"), os.environ | site.environment)
    later.get(done.stdout.strip())
    assert "/accounts/login/" in earlier.get(site.url).url
    later.submit(f"{site.url}/accounts/password/set/", password1="a new long phrase", password2="a new long phrase")
    user.refresh_from_db()
    assert user.check_password("a new long phrase")
