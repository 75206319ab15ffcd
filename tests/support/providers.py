"""A provider's client, against a scripted server."""

import threading

import pytest

from chat_agent.llm.model import Model
from chat_agent.llm.settings import ModelChoice
from chat_agent.llm.types import Briefing, Meter, ModelError, ToolOffer
from tests.support.scripted_model import in_turn

KEY = "sk-the-whole-secret-key"


GET_JOB = ToolOffer("get_job", "Finds a job.", {"type": "object", "properties": {"id": {"type": "integer"}}})


BRIEFING = Briefing("Be brief.\n\nIt is 09:00.", [GET_JOB], situation="It is 09:00.")


class Provider:
    """A model's client and its scripted server, with no app or database."""

    def __init__(self, server, kind, name):
        self.server = server
        self.model = Model(ModelChoice(name, kind, name, server.url + "/v1" * (kind == "ollama"), KEY, timeout=20))

    def answers(self, *answers):
        self.server.requests.clear()
        self.server.answer = in_turn(*answers)
        self.meter = Meter(threading.Event())
        return self

    def chat(self, memory="", briefing=BRIEFING):
        return self.model.start_chat(briefing, self.meter, memory)

    def error(self, briefing=BRIEFING):
        with pytest.raises(ModelError) as raised:
            self.chat(briefing=briefing).say("Go")
        return str(raised.value)

    @property
    def sent(self):
        return self.server.requests[-1].json

    @property
    def tries(self):
        return len(self.server.requests)
