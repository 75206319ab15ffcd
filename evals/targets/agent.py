"""The usual target: an app's own agent, which is a model that calls the app's tools."""

from collections.abc import Iterable

from blueprint.runtime.app import RunningApp
from chat_agent.agent.app_agent import AppAgent
from chat_agent.agent.loop import Conversation
from evals.checks.evidence import LiveCase
from evals.results.records import Recording
from evals.spec.models import Case
from evals.targets.app import AppSession, AppTarget, recording_of
from evals.targets.environment import RunEnvironment
from evals.targets.interface import Answer
from evals.targets.simulated_user import simulated_messages


class AgentAnswer(Answer):
    """One conversation with the agent."""

    live: LiveCase

    def __init__(self, case: Case, session: AppSession) -> None:
        self._case = case
        self._environment = session.environment
        self._meter = session.environment.meter()
        caller = session.caller(case)
        agent = AppAgent(session.app, caller)
        self._conversation = Conversation(agent, session.environment.models.agent, self._meter)
        transcript, outcomes = self._conversation.transcript, self._conversation.outcomes
        self.live = LiveCase(session.app, caller, agent.now, transcript, outcomes, session.open_app)

    def messages(self) -> Iterable[str]:
        if not self._case.goal:
            return self._case.messages
        model = self._environment.models.judge
        return simulated_messages(self._case, self.live.transcript, model, self._meter, self._environment.secrets)

    def say(self, message: str) -> None:
        self._conversation.say(message)

    def recording(self) -> Recording:
        recording = recording_of(self._case, self.live)
        recording.usage = self._meter.usage
        return recording


class AgentSession(AppSession):
    def answer(self, case: Case) -> AgentAnswer:
        return AgentAnswer(case, self)


class AgentTarget(AppTarget[AgentSession]):
    def new_session(self, environment: RunEnvironment, app: RunningApp) -> AgentSession:
        return AgentSession(self.eval_set, environment, app)
