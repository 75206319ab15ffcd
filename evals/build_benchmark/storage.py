"""A run as a folder. Two runs can be compared with `diff -r`: `actions.json` and `app/` hold no times or ids.

run.json
apps/NAME/                          each folder that a prompt started from
samples/ARM.PROMPT.N/actions.json   what the model sent
samples/ARM.PROMPT.N/app/           what that built
samples/ARM.PROMPT.N/sample.json    the whole record, with its scores
"""

import json
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from blueprint.common.problems import UsageError
from blueprint.common.text import suggest
from blueprint.services.folders import home
from blueprint.spec.folder import Files, natural_order, write_folder
from evals.build_benchmark.records import BuildRun, Sample

Record = TypeVar("Record", bound=BaseModel)
_CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def run(self) -> BuildRun:
        return _read(BuildRun, self.path / "run.json")

    @cached_property
    def samples(self) -> list[Sample]:
        """The samples that have finished."""
        paths = sorted(self.path.glob("samples/*/sample.json"), key=lambda path: natural_order(path.parent.name))
        return [_read(Sample, path) for path in paths]

    def has_sample(self, key: str) -> bool:
        return (self.path / "samples" / key / "sample.json").exists()

    def start_of(self, sample: Sample) -> Files:
        return _files_in(self.path / "apps" / sample.app)

    def built_by(self, sample: Sample) -> Files:
        return _files_in(self.path / "samples" / sample.key / "app")

    def write_run(self, run: BuildRun) -> None:
        _write(self.path / "run.json", run.model_dump_json(indent=2))

    def write_start(self, name: str, files: Files) -> None:
        write_folder(self.path / "apps" / name, files)

    def write_sample(self, sample: Sample, files: Files) -> None:
        folder = self.path / "samples" / sample.key
        said = sample.attempt.transcript
        write_folder(folder / "app", files)
        calls = [{"action": call.tool, "args": call.args, "refused": call.rejected} for call in said.tool_calls]
        actions = {"calls": calls, "replies": said.replies}
        _write(folder / "actions.json", json.dumps(actions, indent=2, ensure_ascii=False))
        _write(folder / "sample.json", sample.model_dump_json(indent=2))


def runs_folder() -> Path:
    return home() / "build-evals"


def stored_runs() -> dict[str, RunFolder]:
    """The runs in the state folder, newest first."""
    paths = sorted(runs_folder().glob("*/run.json"), key=lambda path: path.parent.name, reverse=True)
    return {path.parent.name: RunFolder(path.parent) for path in paths}


def find_run(name: str) -> RunFolder:
    """Finds a run by its path, or by its name in the state folder. Raises UsageError."""
    if (Path(name) / "run.json").is_file():
        return RunFolder(Path(name).resolve())
    runs = stored_runs()
    if name not in runs:
        raise UsageError(f"There is no run `{name}`, and no folder of that name with a run.json. {suggest(name, runs)}")
    return runs[name]


def commit_and_cleanness(root: Path = _CHECKOUT) -> tuple[str | None, bool | None]:
    """The commit, and whether nothing is uncommitted. Both are None unless Greenroom runs from its own checkout."""
    if not (root / ".git").exists():
        return None, None
    try:
        commit, changes = (
            subprocess.run(["git", "-C", root, *words], capture_output=True, text=True, check=True).stdout.strip()
            for words in (["rev-parse", "HEAD"], ["status", "--porcelain"])
        )
    except (OSError, subprocess.CalledProcessError):
        return None, None
    return commit, not changes


def _files_in(folder: Path) -> Files:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode(errors="replace") for path in paths}


def _read(model: type[Record], path: Path) -> Record:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise UsageError(f"{path} is not as `greenroom build-evals` wrote it: at {place}, {first['msg']}.") from None


def _write(path: Path, text: str) -> None:
    """Writes the file whole or not at all, because the report may be read while the run goes on."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_suffix(".new")
    staged.write_text(text + "\n", encoding="utf-8")
    staged.replace(path)
