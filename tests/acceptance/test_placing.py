import pytest

from runner.acceptance.placing import place
from runner.task.reading import parse_task
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from tests.support.repos import make_repo

MIXED = {"api/text.py": "def slug(s): ...", "web/a.js": "function show() {}", "web/b.js": ""}


@pytest.mark.parametrize(
    ("files", "goal", "ending"),
    [
        ({}, "Write `slug`", ".py"),
        ({}, "Write `slug` in TypeScript", ".test.ts"),
        ({}, "Write src/slug.mjs", ".test.js"),
        ({}, "Write `slug` in PHP", "Test.php"),
        ({"text.py": ""}, "Escape text for JavaScript", ".py"),
        (MIXED, "Mend `slug`", ".py"),
        (MIXED, "Add `title` to api/text.py", ".py"),
        (MIXED, "Mend `show`", ".test.js"),
    ],
)
def test_derived_tests_are_in_the_language_that_the_task_is_about(tmp_path, files, goal, ending):
    repo = Repo.find(make_repo(tmp_path / "repo", files))
    with Store(tmp_path / "git", repo) as store:
        assert place(parse_task(goal), store.tree(repo.commit("HEAD"))).path.endswith(ending)
