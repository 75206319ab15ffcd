from django.urls import path

from chat_agent.conversations.portal import entering, visitors
from chat_agent.conversations.views.room_urls import room_urls

app_name = "portal"
urlpatterns = [
    *room_urls(visitors.as_visitor),
    path("enter/<str:key>", entering.enter, name="enter"),
    path("sign-in/", entering.sign_in, name="sign_in"),
    path("sign-out/", entering.sign_out, name="sign_out"),
]
