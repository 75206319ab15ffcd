"""The builder's list of an app's users."""

from django.conf import settings
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.common.text import clean_text, is_email
from blueprint.delivery.mail import mail_server
from blueprint.delivery.queue import queue_link
from blueprint.delivery.users import remove_person
from blueprint.runtime.app import Caller
from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.runtime.live.live_data import LiveApp
from blueprint.store.app_secrets import live_secrets
from blueprint.store.databases import live
from blueprint.store.models import App
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import ask_first, done, page_of


@app_page
def index(request: AppRequest) -> HttpResponse:
    app = request.app
    state = FormState.from_post(request.POST)
    roles = app.published.blueprint.app.roles if app.published else {}
    invitable = [name for name, role in roles.items() if not role.public]
    if request.method == "POST":
        email = state.form.text("email").strip()
        role = state.form.text("role")
        if not is_email(email):
            state.reject("email", "This is not an email address.")
        if role not in invitable:
            state.reject("role", "The published version has no such role.")
        if not state.errors:
            _add_account(app, Caller(role, email), state)
        if not state.errors:
            queue_link(app, email, role)
            return done(request, f"Invited {email} as {role}.", app.url("users:index"))
    mail = app.deliveries.filter(pk=OuterRef("pk"))
    invites = app.entry_links.exclude(role="").annotate(
        mail_status=Subquery(mail.values("status")), mail_error=Subquery(mail.values("last_error"))
    )
    context = {
        "form": state.form,
        "roles": roles,
        "invitable": invitable,
        "public_roles": [name for name in roles if name not in invitable],
        "address": settings.SITE_URL + app.url("portal:chat"),
        "users": page_of(request, app.users.all(), "users", 100),
        "invites": page_of(request, invites.order_by("email"), "invites", 100),
        "has_mail_server": mail_server() is not None,
    }
    return render(request, "delivery/users.html", context)


def _add_account(app: App, person: Caller, state: FormState) -> None:
    if app.published and app.published.blueprint.supabase:
        try:
            with live(app.published, LiveApp) as running:
                running.add_accounts([person])
        except (CodeError, DatabaseUnavailable) as error:
            reason = live_secrets(app).mask_error(str(error))
            state.reject("email", f"Nobody was invited, because no row could be added to `auth.users`. {reason}")


@app_page
@needs(to_look=MemberRole.BUILDER)
def remove(request: AppRequest) -> HttpResponse:
    given = request.GET.dict() | request.POST.dict()
    back = request.app.url("users:index")
    email = clean_text(str(given.get("email", "")))
    if not is_email(email):
        return redirect(back)
    if "invite_only" in given:
        if request.method != "POST":
            question = f"Withdraw the invite to {email}?"
            return ask_first(request, question, "Its link stops working.", button="Withdraw", back=back)
        request.app.entry_links.filter(email__iexact=email).exclude(role="").delete()
        return done(request, f"Withdrew the invite to {email}.", back)
    if request.method != "POST":
        consequence = "They are signed out, and need a new invite to come back. Their rows and conversations are kept."
        return ask_first(request, f"Remove {email}?", consequence, button="Remove", back=back)
    remove_person(request.app, email)
    return done(request, f"Removed {email}. Their rows and conversations are kept.", back)
