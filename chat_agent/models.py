"""Django looks for an app's models here. Each is defined beside the code that uses it."""

import chat_agent.billing.models
import chat_agent.build.chat.models
import chat_agent.conversations.models  # noqa: F401
