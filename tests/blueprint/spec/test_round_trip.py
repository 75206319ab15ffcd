"""Any valid app and set, written as a folder or a zip, reads back with the same digests."""

import io
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from blueprint.spec.archive import read_archive, write_archive
from blueprint.spec.folder import write_folder
from blueprint.spec.models import AppFile
from blueprint.spec.scalars import resolve
from blueprint.spec.yaml.reader import read_yaml
from blueprint.spec.yaml.writer import write_yaml
from evals.spec.folder import load_folder, parse_folder
from evals.spec.models import EvalSet, SetSpec

AWKWARD = [
    "no",
    "null",
    "~",
    "007",
    "1.10",
    "12:30",
    "a #1",
    "a: b",
    "- a",
    "“a”",
    "1,000",
    "<<",
    "a\n b\n\n",
    "é" * 1100,
]
texts = (
    st.sampled_from(AWKWARD)
    | st.text("a1 \n\t\r#:,'\"\\{[*&!|>-?\u00a0\u2028\ufeff\x85", max_size=6)
    | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00"), max_size=6)
)
words = texts.filter(str.strip)
names = words.map(lambda text: text.strip()[:100])
keys = texts.filter(lambda key: not key.startswith("$"))
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9).map(lambda n: round(n, 6)) | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2), max_leaves=4
)
arguments = st.dictionaries(keys, values, max_size=2)


def some(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


checks = st.one_of(
    *(some({kind: words}) for kind in ("contains", "not_contains", "rubric")),
    some({"calls": some({"tool": st.just("tool")}, args=arguments, times=st.integers(0, 2))}),
    some({"query": some({"sql": st.just("select 1 -- one\n, 2"), "equals": values})}),
    st.sampled_from([{"not_sends": "any"}, {"only_changes": []}, {"grounded": True}, {"ends_like": []}]),
)
expect = st.lists(checks, min_size=1, max_size=2)
turns = st.lists(some({"say": words}, expect=expect), min_size=1, max_size=2)
cases = st.one_of(
    some({"say": words, "expect": expect}, intent=words, now=st.just("2027-03-01 09:00")),
    some({"turns": turns, "intent": words}),
    some({"goal": words, "expect": expect}, persona=words),
)
parameters = st.just("integer") | some({"type": st.just("string")}, description=texts, default=texts)
tools = some({"python": st.just("if a:\n\treturn '#'\n"), "parameters": some({"a": parameters})}, description=texts)
apps = some(
    {
        "name": names,
        "roles": st.dictionaries(names, some({}, instructions=texts, public=st.booleans()), min_size=1, max_size=2),
        "tools": some({"tool": tools}),
    },
    agent=some(
        {}, instructions=texts, examples=st.lists(some({"say": words, "reply": words}, result=values), max_size=1)
    ),
    signals=st.dictionaries(names, some({}, description=texts), max_size=1),
)
seeds = some({}, rows=st.dictionaries(names, st.lists(arguments, max_size=2), max_size=1), sql=words)


@settings(max_examples=60)
@given(apps, st.lists(cases, min_size=1, max_size=2), seeds)
def test_a_folder_and_its_zip_read_back_with_the_same_digests(app_data, case_data, seed):
    app = AppFile.parse(app_data)
    named = [{"name": str(number), "role": next(iter(app.roles)), **case} for number, case in enumerate(case_data)]
    spec = SetSpec.parse({"seed": seed, "cases": named})
    files = {"app.yaml": write_yaml(app.as_data()), "evals/a.yaml": write_yaml(spec.as_data())}
    with tempfile.TemporaryDirectory() as place:
        write_folder(Path(place), files)
        from_disk = load_folder(Path(place))
    from_zip = parse_folder(read_archive(io.BytesIO(write_archive("shop", files)), ("evals",)))
    for folder in (from_disk, from_zip):
        assert folder.blueprint.app == app
        assert folder.sets["a"].digest == EvalSet("a", spec, "").digest
    assert from_disk.blueprint.digest == from_zip.blueprint.digest


@given(values, st.booleans())
def test_what_is_written_reads_back_with_no_warning(value, one_line):
    document = read_yaml("a.yaml", write_yaml({"value": value}, one_line=one_line))
    assert resolve(document.data) == {"value": value}
    assert document.warnings == []
