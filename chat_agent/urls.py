from django.urls import include, path

from chat_agent.conversations.views import executions
from chat_agent.conversations.views.preview import as_preview
from chat_agent.conversations.views.room_urls import room_urls

_executions = [
    path("", executions.conversations, name="conversations"),
    path("conversations/<uuid:id>/", executions.conversation, name="conversation"),
    path("tool-errors/", executions.tool_errors, name="tool_errors"),
    path("deliveries/", executions.deliveries, name="deliveries"),
    path("deliveries/<uuid:id>/again/", executions.send_again, name="send_again"),
]
urlpatterns = [
    path("build/", include("chat_agent.build.chat.urls")),
    path("preview/", include((room_urls(as_preview), "preview"))),
    path("executions/", include((_executions, "executions"))),
]
