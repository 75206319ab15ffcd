"""Where an app's signals go."""

from urllib.parse import urlsplit

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.delivery.renames import as_published
from blueprint.delivery.webhooks import new_signing_secret
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import ask_first, done

_MOST_WEBHOOKS = 20
_LONGEST_URL = 2000


@never_cache
@app_page
@needs(to_look=MemberRole.BUILDER)
def index(request: AppRequest) -> HttpResponse:
    app = request.app
    state = FormState.from_post(request.POST)
    signals = app.latest.blueprint.app.signals
    if request.method == "POST":
        url = state.form.text("url").strip()
        signal = state.form.text("signal")
        if not _is_web_address(url):
            state.reject("url", "Give a whole web address, such as https://example.com/hooks.")
        if signal and signal not in signals:
            state.reject("signal", "The app has no such signal.")
        if app.webhooks.count() >= _MOST_WEBHOOKS:
            state.reject("", f"An app may have at most {_MOST_WEBHOOKS} webhooks.")
        if not state.errors:
            signal = as_published(app.latest, "signals", signal)
            webhook = app.webhooks.create(url=url, signal=signal, signing_secret=new_signing_secret())
            return done(request, f"Signals now go to {webhook}.", app.url("webhooks:index"))
    webhooks = list(app.webhooks.all())
    renaming = app.latest.renaming_from_published
    for webhook in webhooks:
        webhook.signal = renaming.name("signals", webhook.signal)
    context = {"form": state.form, "webhooks": webhooks, "signals": [("", "Every signal"), *signals]}
    return render(request, "delivery/webhooks.html", context)


@app_page
@needs(to_look=MemberRole.BUILDER)
def remove(request: AppRequest, number: int) -> HttpResponse:
    webhook = get_object_or_404(request.app.webhooks, pk=number)
    back = request.app.url("webhooks:index")
    if request.method != "POST":
        consequence = "Signals stop going there, and its signing secret is gone for good."
        return ask_first(request, f"Remove the webhook to {webhook}?", consequence, button="Remove", back=back)
    webhook.delete()
    return done(request, f"Signals no longer go to {webhook}.", back)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_whole and len(url) <= _LONGEST_URL and url.split() == [url]
