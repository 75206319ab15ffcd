"""The responses that many views give: asking first, saying that it is done, a page of a list, and a poll's answer."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

Found = TypeVar("Found")


def or_404(found: Found | None) -> Found:
    if found is None:
        raise Http404
    return found


def ask_first(request: HttpRequest, question: str, consequence: str, *, button: str, back: str) -> HttpResponse:
    """The page that asks before something is removed. Its button posts to the same address."""
    context = {"question": question, "consequence": consequence, "button": button, "back": back}
    return render(request, "ui/confirm.html", context)


def done(request: HttpRequest, message: str, url: str | None = None, warnings: Iterable[str] = ()) -> HttpResponse:
    """Goes to `url`, or else to the list of all apps, and shows the message there."""
    messages.success(request, message)
    for warning in warnings:
        messages.warning(request, warning)
    return redirect(url or f"{reverse('home')}?all")


def page_of(request: HttpRequest, items: Any, key: str, size: int) -> "Page[Any]":
    """The page of a list that `?key=` asks for. `ui/pager.html` links to the others."""
    return Paginator(items, size).get_page(request.GET.get(key))


def render_if_changed(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """Answers a poll. If the page already shows the context's `stamp`, it is left as it is."""
    if request.GET.get("stamp") == context["stamp"]:
        return HttpResponse(status=204)
    return render(request, template, context)
