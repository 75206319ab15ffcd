from collections.abc import Callable

from django.http import HttpResponse
from django.urls import URLPattern, path

from chat_agent.conversations.views import chat, live_page

View = Callable[..., HttpResponse]


def room_urls(entering: Callable[[View], View]) -> list[URLPattern]:
    """`entering` decides who is asking, and hands each view their room."""
    return [
        path("", entering(chat.chat), name="chat"),
        path("chat/<uuid:id>/", entering(chat.chat), name="conversation"),
        path("chat/<uuid:id>/news/", entering(chat.news), name="news"),
        path("chat/<uuid:id>/mark/", entering(chat.mark), name="mark"),
        path("inbox/", entering(chat.inbox), name="inbox"),
        path("pages/<str:name>/", entering(live_page.page), name="page"),
    ]
