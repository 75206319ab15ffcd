"""Deleting an app, with its live data."""

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.runtime.live.live_data import LiveServer
from blueprint.store.databases import forget_templates, key_of
from blueprint.store.models import App, LiveDatabase
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page


@app_page
@needs(to_look=MemberRole.OWNER)
def delete(request: AppRequest) -> HttpResponse:
    app, state = request.app, FormState.from_post(request.POST)
    if request.method == "POST":
        if state.form.text("slug").strip() == app.slug:
            _delete(app)
            messages.success(request, f"Deleted “{app}”.")
            return redirect(f"{reverse('home')}?all")
        state.reject("slug", f"Type `{app.slug}` to delete the app.")
    return render(request, "blueprint/delete_app.html", {"form": state.form})


def _delete(app: App) -> None:
    """The live database goes last, so that a failure never leaves an app that has lost its data."""
    key = key_of(app)
    with transaction.atomic():
        app.lock()
        live = LiveDatabase.objects.filter(app=app)
        names = list(live.values_list("name", flat=True))
        live.delete()
        App.objects.filter(pk=app.pk).update(published=None)
        app.delete()
    for name in names:
        LiveServer(settings.DATABASE_URL).drop(name)
    forget_templates(key)
