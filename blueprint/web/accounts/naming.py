from blueprint.web.form_state import FormState

_LONGEST_NAME = 100


def typed_name(state: FormState) -> str | None:
    """The form's `name` on one line, or None once it is rejected."""
    name = " ".join(state.form.text("name").split())
    if 0 < len(name) <= _LONGEST_NAME:
        return name
    state.reject("name", f"Use at most {_LONGEST_NAME} characters." if name else "Fill this in.")
    return None
