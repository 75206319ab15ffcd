import pytest

from blueprint.common.problems import InvalidFiles
from evals.improve.suites import SkillSuite
from evals.spec.skills.folder import is_skill, load_skill
from tests.support.skills import SKILL, scenario

START = "version: 1\nscenarios:\n  - id: one\n    user_message: Go.\n"


def test_files_load_as_people_keep_them(skill_folder):
    text = """\
version: 1
description: For readers.
scenarios:
  - id: 007
    notes: For readers too.
    x-owner: Sam
    user_message: yes
    must_include:
      - --dry-run
      - 404
    must_not_include: ['rm ']
    rubric:
  - id: 1.10
    user_message: Go.
    must_include: null
    must_not_include: []
    rubric: It asks first.
"""
    first, second = load_skill(skill_folder(text=text, file="EVALUATION.yaml")).scenarios
    assert (first.id, first.user_message, first.rubric) == ("007", "yes", ())
    assert (first.must_include, first.must_not_include) == (("--dry-run", "404"), ("rm ",))
    assert (second.id, second.must_include, second.rubric) == ("1.10", (), ("It asks first.",))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (START + "    must_inclde: [a]\n", 5, "Did you mean `must_include`?"),
        (START + "    rubric: [a]\n    expected: b\n", 6, "Unknown key `expected`"),
        (START + "    must_include:\n      - a\n      - 'b('\n", 7, "not a valid regular expression"),
        (START + "    must_not_include:\n      - Bash: rm\n", 6, "put it in quotes"),
        (START + "    must_not_include: ['']\n", 5, "cannot be blank"),
        (START + "    rubric: [a]\n  - {id: one, user_message: Go., rubric: [a]}\n", 6, "Two scenarios have the id"),
        (START + "    rubric: [a]\n    rubric: [b]\n", 6, "given twice"),
        (START + "    must_include:\n    rubric: []\n", 3, "could never fail"),
        (START + "    must_include: ['.*', 'git|']\n", 3, "could never fail"),
        ("version: 1\nscenarios: []\n", 2, "no `scenarios`"),
        ("version: 1\nscenarios:\n", 2, "no `scenarios`"),
        (START.replace("1", "2") + "    rubric: [a]\n", 1, "reads `version: 1`"),
    ],
)
def test_a_mistake_is_refused_with_its_line(skill_folder, text, line, cause):
    with pytest.raises(InvalidFiles) as refused:
        load_skill(skill_folder(text=text))
    (problem,) = refused.value.problems
    assert (problem.file, problem.line) == ("EVALUATIONS.yaml", line)
    assert cause in problem.message


def test_a_word_boundary_lost_to_double_quotes_is_refused(skill_folder):
    with pytest.raises(InvalidFiles, match=r"(?s):5: .*never be found.*single quotes: '\\brm'"):
        load_skill(skill_folder(text=START + '    must_not_include: ["\\brm"]\n'))


def test_an_empty_skill_is_warned_of_and_old_line_endings_are_read(skill_folder):
    (warning,) = load_skill(skill_folder(scenario(rubric=["a"]), skill="")).warnings
    assert "no skill" in warning.message
    assert load_skill(skill_folder(skill=SKILL.replace("\n", "\r"))).name == "shipping"


def test_a_missing_file_is_named(skill_folder, tmp_path):
    with pytest.raises(InvalidFiles, match=r"SKILL\.md: There is no such file"):
        load_skill(tmp_path)
    with pytest.raises(InvalidFiles, match=r"EVALUATIONS\.yaml: There is no such file.*--create"):
        load_skill(skill_folder())
    assert is_skill(skill_folder())
    assert not is_skill(tmp_path)


def test_a_second_file_is_not_passed_over_in_silence(skill_folder):
    skill_folder(scenario("old", rubric=["a"]), file="EVALUATION.yaml")
    suite = load_skill(skill_folder(scenario("new", rubric=["a"])))
    assert [each.id for each in suite.scenarios] == ["new"]
    assert [str(each) for each in suite.warnings] == ["EVALUATION.yaml: This is not run, because EVALUATIONS.yaml is."]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_new_instructions_keep_the_front_matter_and_line_endings(skill_folder, newline):
    skill = load_skill(skill_folder(scenario(rubric=["a"]), skill=SKILL.replace("\n", newline)))
    suite = SkillSuite(skill)
    assert (skill.name, suite.instructions) == ("shipping", {"SKILL.md": "Run the tests first.\nNever force a push.\n"})
    assert suite.with_instructions(suite.instructions).files == suite.files
    shorter = suite.with_instructions({"SKILL.md": "Never force a push.\n"})
    assert shorter.files["SKILL.md"] == SKILL.replace("Run the tests first.\n", "").replace("\n", newline)


@pytest.mark.parametrize("text", ["Be brief.\n---\nname: x\n---\n", "---\nBe brief.\n---\nBe kind.\n"])
def test_a_rule_across_the_page_is_not_front_matter(skill_folder, text):
    skill = load_skill(skill_folder(scenario(rubric=["a"]), skill=text))
    suite = SkillSuite(skill)
    assert (skill.name, suite.instructions) == ("skill", {"SKILL.md": text})
