"""OpenAI's newer models mark each text as `commentary` on their work, or as their `final_answer`."""

import dataclasses

from pydantic_ai.messages import ModelResponse


def final_text(response: ModelResponse) -> str:
    """What the model wrote, less its commentary."""
    parts = [part for part in response.parts if (part.provider_details or {}).get("phase") != "commentary"]
    return dataclasses.replace(response, parts=parts).text or ""
