"""The page that asks before something is removed. Its button posts to the same address."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def ask_first(request: HttpRequest, question: str, consequence: str, *, button: str, back: str) -> HttpResponse:
    context = {"question": question, "consequence": consequence, "button": button, "back": back}
    return render(request, "ui/confirm.html", context)
