"""npm, pnpm and yarn, really run."""

import json

import pytest

from runner.evaluator.tools.observe import observe
from tests.languages.conftest import tree_of


@pytest.mark.parametrize(
    ("manager", "sibling"),
    [
        ("npm@11.0.0", "*"),
        ("pnpm@10.18.0", "workspace:*"),
        ("yarn@1.22.22", "*"),
        ("yarn@4.9.2", "workspace:*"),
    ],
)
def test_a_workspace_s_packages_resolve_to_the_tree_and_its_hooks_never_run(started, manager, sibling):
    root = {
        "private": True,
        "packageManager": manager,
        "workspaces": ["packages/*"],
        "scripts": {"postinstall": "touch /deps/hooked"},
    }
    app = {
        "name": "app",
        "version": "1.0.0",
        "dependencies": {"@shop/sums": sibling, "loose": "file:../../loose", "ms": "2.1.3"},
        "scripts": {"show": "node ."},
    }
    sandbox = started(
        {
            "package.json": json.dumps(root),
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/app/package.json": json.dumps(app),
            "packages/app/index.js": "console.log(require('@shop/sums'), require('loose'), "
            "require('ms')(1000));",
            "packages/sums/package.json": '{"name": "@shop/sums", "version": "1.0.0"}',
            "packages/sums/index.js": "module.exports = 'from the base';",
            "loose/package.json": '{"name": "loose", "version": "1.0.0"}',
            "loose/index.js": "module.exports = 'from the base';",
        }
    )
    edited = b"module.exports = 'edited';"
    sandbox.write({f"/workspace/{folder}/index.js": edited for folder in ("packages/sums", "loose")})

    shown = sandbox.run(f"cd packages/app && {manager.partition('@')[0]} run show", timeout=120)
    assert "edited edited 1s" in shown.text, shown.text
    left = "ls /deps/hooked 2>/dev/null; grep -rl 'from the base' /deps --include=index.js"
    assert sandbox.run(left, timeout=120).text == ""


def test_typescript_tests_with_no_manifest_get_a_runner_and_a_seeded_fast_check(started, plan_of):
    files = {
        "small.test.ts": """
            import test from 'node:test';
            import fc from 'fast-check';
            test('is small', () => fc.assert(fc.property(fc.nat(), (n: number) => n < 100)));
            """
    }
    [check] = plan_of(files).checks
    case = observe(started(files), check, tree_of(files)).tests["small.test.ts::is small"]

    assert "seed: 0," in case.detail and "Counterexample: [100]" in case.detail
