"""Has Build propose one new set. Nothing is stored here."""

from dataclasses import replace

from pydantic import BaseModel

from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.values import dump_json
from blueprint.spec.folder import Files
from chat_agent.agent.transcript import ToolCall
from chat_agent.build import guides
from chat_agent.build.agent import Build, BuildAnswer, Request, guidance
from chat_agent.build.draft import Draft
from chat_agent.build.reading import BRIEFING_CHARACTERS
from chat_agent.build.throwaways import ThrowawayDatabases
from chat_agent.llm.settings import ModelChoice
from chat_agent.llm.usage import CHARACTERS_A_TOKEN, tokens_in
from evals.authoring.generate.brief import Brief
from evals.authoring.generate.part import catalog_for, new_set
from evals.results.estimates import Estimate
from evals.runner.progress import Progress
from evals.spec.folder import SECTION, sets_in
from evals.spec.models import EvalSet
from evals.targets.environment import RunEnvironment

NO_SET_YET = "There is no new set yet. Make it now, with set_eval_set and then set_case."
_LIKELY_CALLS = 4
"""The set, a reply, one correction, and a reply."""
_TOKENS_A_CASE = 250


class Proposal(BaseModel):
    files: dict[str, str] = {}
    """The new set's file. Empty if no valid set was found."""
    problems: list[str] = []
    is_outage: bool = False

    @property
    def eval_set(self) -> EvalSet | None:
        return next(iter(sets_in(self.files).values()), None)


def propose(files: Files, brief: Brief, environment: RunEnvironment, progress: Progress) -> Proposal:
    """`files` holds the app's sets too. Raises Cancelled, SetupError or DatabaseUnavailable."""
    progress(0, 0, "Reading the app")
    throwaways = ThrowawayDatabases(environment.server_url, environment.secrets, environment.cancelled)
    build = Build(catalog_for(brief), throwaways, environment.models.agent)
    draft = Draft.of(throwaways.start(files))

    def report(call: ToolCall, _: ToolOutcome) -> None:
        if call.rejected:
            progress(0, 0, "Correcting a mistake")
        elif call.tool == "set_case":
            progress(0, 0, f"Wrote the case “{call.args.get('name')}”")

    progress(0, 0, "Writing the seed and the cases")
    request = Request(brief.request, (SECTION,))
    meter = environment.meter()
    answer = build.ask(draft, request, meter, after_call=report)
    # To Build, a reply with no change is a fair answer. Here it is not, but it is worth only one reminder.
    left = request.retries - answer.retries_used
    if answer.draft.is_empty and answer.ending == "replied" and left:
        reminder = replace(request, text=NO_SET_YET, retries=left - 1)
        answer = build.ask(draft, reminder, meter, answer.transcript, answer.memory, report)
    return _proposal(answer)


def _proposal(answer: BuildAnswer) -> Proposal:
    if answer.ending == "outage":
        return Proposal(problems=[answer.trouble or ""], is_outage=True)
    made = new_set(answer.draft)
    if made is None or answer.proof is None:
        refusals = [call.error or "" for call in answer.last_refused]
        return Proposal(problems=[*refusals, answer.trouble or "The model replied without making a set."])
    if answer.proof.problems:
        return Proposal(problems=[*answer.proof.problems, *filter(None, [answer.trouble])])
    return Proposal(files={made.file: answer.draft.files[made.file]})


def likely_cost(files: Files, brief: Brief, model: ModelChoice) -> Estimate:
    catalog = catalog_for(brief)
    offers = [[offer.name, offer.description, offer.schema] for offer in catalog.offers((), described=True)]
    told = [guides.WHAT_AN_APP_IS, guides.HOW_TO_WORK, *guidance(catalog, ()), brief.request, dump_json(offers)]
    shown = min(sum(map(tokens_in, files.values())), BRIEFING_CHARACTERS // CHARACTERS_A_TOKEN)
    written = _TOKENS_A_CASE * (3 if brief.about else 7)
    return Estimate.of(model, _LIKELY_CALLS, sum(map(tokens_in, told)) + shown + written, written // _LIKELY_CALLS)
