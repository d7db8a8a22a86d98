# Judges every pull request. It needs no key and no write access, so it is safe for forks.
# Copy it to .github/workflows/, and set the repository variable CODE_RUNNER_SOURCE to where pip can
# install runner from, such as git+https://HOST/OWNER/runner@COMMIT.
name: Verify

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install runner
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.CODE_RUNNER_SOURCE }}
        run: pipx install "$SOURCE"
      - name: Judge the change
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: runner verify --base "$BASE" --head "$HEAD" --markdown "$GITHUB_STEP_SUMMARY"
      - name: Write the report
        if: ${{ !cancelled() }}
        run: runner report last --out "$RUNNER_TEMP/report.html"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: ${{ runner.temp }}/report.html
