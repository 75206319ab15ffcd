import os

from tests.support.builder import Builder
from tests.support.forking import run_forked
from tests.support.site import Session


def test_setting_a_password_and_signing_in_with_it(api):
    form = Builder(api).get("/").follow("Set a password")
    phrase = "a long enough phrase"
    page = form.press("Save password", dict.fromkeys(form.texts("main label"), phrase)).press("Sign out")
    for password, heading in (("wrong", "Sign in"), (phrase, "Your apps")):
        page = page.press("Sign in", {"Email": api.member.user.email, "Password": password})
        assert page.text_of("h1") == heading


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
