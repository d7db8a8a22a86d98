"""The names by which each language's tools know their tests and their configuration."""

import re
from functools import cached_property


class Names:
    """Patterns as in .gitignore, with spaces between. They compile on first use, into one expression."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = " ".join(patterns).split()

    def match_file(self, path: str) -> bool:
        return self._expression.search(f"/{path}") is not None

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        def translate(pattern: str) -> str:
            start = "(?<=^/)" if pattern.startswith("/") else ""
            end = "" if pattern.endswith("/") else "$"
            return start + re.escape(pattern.lstrip("/")).replace(r"\*", "[^/]*") + end

        return re.compile(f"/(?:{'|'.join(map(translate, self.patterns))})")


_CONFIG = {
    "any": ".gitignore .ignore .editorconfig runner.toml .shellcheckrc .env.test",
    "python": """pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
        mypy.ini .mypy.ini pyrightconfig.json ruff.toml .ruff.toml .flake8 pylintrc .pylintrc .isort.cfg
        ty.toml sitecustomize.py sitecustomize/ usercustomize.py usercustomize/ *.pth *.dist-info/
        entry_points.txt""",
    "javascript": """tsconfig*.json jsconfig.json .eslintrc* .eslintignore eslint.config.*
        eslint-suppressions.json jest.config.* vitest.config.* vitest.workspace.* vite.config.* .mocharc*
        mocha.opts .taprc ava.config.* .nycrc* .c8rc* .babelrc* babel.config.* .swcrc .prettierrc*
        .prettierignore prettier.config.* biome.json* .npmrc .yarnrc* .pnpmfile.cjs node_modules/""",
    "php": """phpunit*.xml* phpstan*.neon* phpstan-baseline.php phpcs.xml* .phpcs.xml* psalm*.xml* php.ini
        .user.ini vendor/bin/ vendor/autoload.php""",
    "go": ".golangci.* staticcheck.conf",
    "rust": "clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml .cargo/ nextest.toml",
}
CONFIG_FILES = Names(*_CONFIG.values())
HOOKS = Names("conftest.py jest.setup.* vitest.setup.* setupTests.* test-setup.* test.setup.*")
TEST_FILES = Names(
    "test_*.py *_test.py *_tests.py tests.py test.py *_test.go *Test.php *.phpt tests.rs *.bats test_*.sh",
    "*_test.sh *.test.* *.spec.* test.js test.mjs test.cjs test.ts test-*.js *_test.js *-test.js *.test-d.ts",
)
TEST_DATA = Names(
    "tests/ Tests/ /test/ src/test/ __tests__/ __mocks__/ __snapshots__/ __fixtures__/ testdata/",
    "test_data/ tap-snapshots/ *.snap *.snapshot *.ambr *.golden *.expected *.expected.* golden/",
    "expected*.txt expected*.out expected*.json /fixtures/ /snapshots/ /expected/",
    "test_helpers/ test-helpers/",
    "testutil/ testutils.py testhelpers.py test-utils.* test-helpers.* testUtils.* testHelpers.*",
)
EXPECTED = Names(
    "expected expected.* expected_out* expected-out* *_expected.* *-expected.* golden.* *.approved.* want.*",
    "*.expected *.golden *.snap *.want *.stdout *.stderr *.out *.ans",
)
"""What a program should print, unless the file is code."""
DEFINES_TEST = re.compile(
    r"^\s*((async )?def test|(test|it|describe)[.(]|(public )?function test|func Test|#\[[tT]est)", re.M
)
TOOL_MODULES = frozenset(
    {"pytest", "_pytest", "pluggy", "iniconfig", "py", "unittest", "doctest", "hypothesis", "coverage"}
    | {"mypy", "ruff", "flake8", "pyflakes", "pycodestyle", "pyright", "pylint", "black"}
    | {"build", "pip", "setuptools", "tox", "nox"}
)
"""Python's tools run with the repo first on their path, so a new module of such a name takes their place."""
