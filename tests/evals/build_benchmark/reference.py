"""What a good model would do with each prompt of the catalog, from `answers/SLUG.yaml`.

`actions` is its answer as Build. `agent` gives, for each message in the prompt's set, its call on the built app, or
null. A call with `if_told` is made only if the agent's instructions hold that text.
"""

from functools import cache
from pathlib import Path

import yaml

from tests.support.building import answer_with
from tests.support.scripted_model import call, echo, reply

ANSWERS = Path(__file__).with_name("answers")


@cache
def reference_answer(slug):
    return yaml.safe_load((ANSWERS / f"{slug}.yaml").read_text())


def reference_actions(slug):
    return [(each["action"], each["args"]) for each in reference_answer(slug)["actions"]]


def script_reference_answers(model, prompts):
    """`prompts` is what `load_prompts` gives."""
    for slug, prompt in prompts.by_slug.items():
        model.on(prompt.request, answer_with(*reference_actions(slug)), "I have made the changes.")
        for message, wanted in reference_answer(slug)["agent"].items():
            model.on(message, *([_calling(**wanted), echo] if wanted else ["I cannot do that."]))


def _calling(tool, args, if_told=""):
    def step(request):
        is_told = if_told in request.json["messages"][0]["content"]
        return call(tool, **args) if is_told else reply("Nobody told me how to do that.")

    return step
