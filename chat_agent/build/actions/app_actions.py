"""Actions on `app.yaml`. One that sets an entry makes it, or changes only the keys that it is given."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import WithJsonSchema

from blueprint.runtime.errors import Rejection
from blueprint.spec.parameters import TYPE_NAMES
from blueprint.spec.renames import mentions
from chat_agent.build.actions.action import Action, Arguments, require_known
from chat_agent.build.actions.text_edits import joined, replaced
from chat_agent.build.draft import Draft

_PARAMETER = {"anyOf": [{"enum": list(TYPE_NAMES)}, {"type": "object", "additionalProperties": True}]}
Parameters = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "additionalProperties": _PARAMETER})]


class SetInstructions(Action):
    """Replace all of the agent's instructions."""

    text: str

    def apply(self, draft: Draft) -> Draft:
        return _with_agent(draft, {"instructions": self.text})


class EditInstructions(Action):
    """Change one passage of the agent's instructions, or add a line at their end, and keep the rest."""

    old: str | None = None
    """Exactly as it stands. Leave it out to add `new` at the end."""
    new: str | None = None
    """Leave it out to delete `old`."""

    def apply(self, draft: Draft) -> Draft:
        if not (self.old or self.new):
            raise Rejection("missing_kwarg", "Give `old`, `new` or both.")
        text, new = draft.app.agent.instructions, self.new or ""
        edited = replaced(text, self.old, new, "The instructions") if self.old else joined(text, new, "end")
        return _with_agent(draft, {"instructions": edited})


class SetSettings(Action):
    """Change the app's name, its time zone, or the most model calls that its agent may make in a turn."""

    name: str | None = None
    timezone: str | None = None
    """Such as Europe/Lisbon."""
    max_steps: int | None = None

    def apply(self, draft: Draft) -> Draft:
        draft = draft.with_app(draft.data | self.given(without=("max_steps",)))
        return _with_agent(draft, self.given(without=("name", "timezone")))


class SetEntry(Action):
    section: ClassVar[str]
    needed_when_new: ClassVar[tuple[str, ...]] = ()
    name: str

    def changes(self) -> dict[str, Any]:
        return self.given(without=("name",))

    def apply(self, draft: Draft) -> Draft:
        if self.name not in getattr(draft.app, self.section):
            for key in (key for key in self.needed_when_new if not getattr(self, key)):
                noun = self.section.removesuffix("s")
                raise Rejection("missing_kwarg", f"There is no {noun} `{self.name}` yet, and a new one needs `{key}`.")
        return draft.with_entry(self.section, self.name, self.changes())


class SetRole(SetEntry):
    """Add a role, or change one. What you leave out stays as it is."""

    section = "roles"
    instructions: str | None = None
    """Added to the agent's instructions for this role."""
    email: str | None = None
    """A made-up user at example.com, who is signed in during evals. Give one unless the role is public."""
    profile: str | None = None
    """A query for the user's own row, found by `:me.email`. Its columns are added to `me`."""
    public: bool | None = None
    """Anyone may use it, without signing in."""

    def changes(self) -> dict[str, Any]:
        changes = self.given(without=("name", "email"))
        if self.email is not None or self.public:
            changes["user"] = {"email": self.email} if self.email else ""
        return changes


class SetTool(SetEntry):
    """Add a tool for the agent, or change one. It has `sql` or `python`. What you leave out stays as it is."""

    section = "tools"
    description: str | None = None
    """One sentence that tells the agent when to use it."""
    roles: list[str] | None = None
    """Who may use it. A new tool without this is for everyone who is signed in."""
    parameters: Parameters | None = None
    """All of them, each as a type name or a JSON Schema. One with a `default` is optional."""
    sql: str | None = None
    python: str | None = None

    def changes(self) -> dict[str, Any]:
        other = {"python": ""} if self.sql else {"sql": ""} if self.python else {}
        return other | super().changes()

    def apply(self, draft: Draft) -> Draft:
        if self.name not in draft.app.tools and not (self.sql or self.python):
            message = f"There is no tool `{self.name}` yet, and a new one needs `sql` or `python`."
            raise Rejection("missing_kwarg", message)
        return super().apply(draft)


class SetHook(SetEntry):
    """Add a hook, or change one: Python that runs for each changed row of a table, and sees `old` and `new`."""

    section, needed_when_new = "hooks", ("table", "after", "python")
    table: str | None = None
    after: list[Literal["insert", "update", "delete"]] | None = None
    python: str | None = None

    def apply(self, draft: Draft) -> Draft:
        if self.table:
            require_known("table", self.table.removeprefix("public."), draft.tables)
        return super().apply(draft)


class SetNotification(SetEntry):
    """Add an email that Python can send with `notify`, or change one. `{{ name }}` fills in a value."""

    section, needed_when_new = "notifications", ("subject",)
    subject: str | None = None
    body: str | None = None


class SetSignal(SetEntry):
    """Add an event that Python can send to other systems with `signal`, or change one."""

    section = "signals"
    description: str | None = None


class BlockArguments(Arguments):
    title: str | None = None
    table: str | None = None
    """A read-only query, whose rows are shown."""
    form: str | None = None
    """In place of `table`: a tool, with a field for each of its parameters."""
    button: str | None = None


class SetPage(SetEntry):
    """Add a page of tables and forms, or change one. What you leave out stays as it is."""

    section, needed_when_new = "pages", ("title", "blocks")
    title: str | None = None
    roles: list[str] | None = None
    """Who sees it. A new page without this is for everyone who is signed in."""
    blocks: list[BlockArguments] | None = None
    """All of them, in order."""


class RemoveEntry(Action):
    section: ClassVar[str]
    name: str

    def apply(self, draft: Draft) -> Draft:
        data, noun = draft.data, self.section.removesuffix("s")
        require_known(noun, self.name, data.get(self.section, {}))
        del data[self.section][self.name]
        if examples := data.get("agent", {}).get("examples"):
            data["agent"]["examples"] = [example for example in examples if example.get(noun) != self.name]
        if users := mentions.referrers(data, self.section, self.name):
            raise Rejection("variant", f"`{self.name}` is still used by {', '.join(users)}. Change that first.")
        return draft.with_app(data)


def removal_from(section: str) -> type[RemoveEntry]:
    """The action that deletes an entry of that section, such as `remove_tool`."""
    noun = section.removesuffix("s")
    return type(f"Remove{noun.title()}", (RemoveEntry,), {"__doc__": f"Delete a {noun}.", "section": section})


class RenameEntry(Action):
    section: ClassVar[str]
    name: str
    new_name: str

    def apply(self, draft: Draft) -> Draft:
        data, noun = draft.data, self.section.removesuffix("s")
        require_known(noun, self.name, data.get(self.section, {}))
        if self.new_name in data[self.section]:
            raise Rejection("variant", f"There is already a {noun} `{self.new_name}`.")
        mentions.rename(data, self.section, self.name, self.new_name)
        return draft.with_app(data).noting_rename(self.section, self.name, self.new_name)


class RenameRole(RenameEntry):
    """Rename a role. The tools, pages and cases that name it follow."""

    section = "roles"


class RenameTool(RenameEntry):
    """Rename a tool. The pages and cases that name it follow."""

    section = "tools"


def _with_agent(draft: Draft, changes: dict[str, Any]) -> Draft:
    data = draft.data
    return draft.with_app(data | {"agent": data.get("agent", {}) | changes})
