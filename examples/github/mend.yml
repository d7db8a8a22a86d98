# When the workflow named CI fails on main, has a model mend it, and opens a pull request on `pass`.
# It needs the secret ANTHROPIC_API_KEY, the variable that verify.yml describes, and the repository
# setting that lets Actions create pull requests.
name: Mend

on:
  workflow_run:
    workflows: [CI]
    types: [completed]
    branches: [main]

permissions:
  contents: write
  pull-requests: write

concurrency: mend

jobs:
  mend:
    # Only for a push: a fork's pull request may come from a branch that is also named main.
    if: github.event.workflow_run.conclusion == 'failure' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install runner
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.CODE_RUNNER_SOURCE }}
        run: pipx install "$SOURCE"
      - name: Mend the checks
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: runner run "Make the failing checks pass by fixing their cause" --max-cost 3
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          runner pr last --yes --base main
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: runner export last --format markdown >> "$GITHUB_STEP_SUMMARY"
