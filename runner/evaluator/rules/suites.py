"""A check's tests, compared one by one."""

from runner.evaluator.observation import Case, Outcome
from runner.evaluator.rules.pairing import Cases, align, cases, stem
from runner.evaluator.rules.sides import Edits, Sides, Tally
from runner.record.judgement import Evidence
from runner.task.contract import Author

_WHOSE = {"task": "the given test", "derived": "the derived test", "hidden": "the hidden test"}
_FATES = {"passed": "passes", "failed": "fails", "skipped": "is skipped"}
_MAX_DOUBTED = 10


def _is(case: Case | None, outcome: Outcome) -> bool:
    return case is not None and case.outcome == outcome


def _fate(case: Case | None) -> str:
    return _FATES[case.outcome] if case else "is gone"


def _green_stems(tests: Cases) -> set[str]:
    return {stem(test) for test, case in tests.items() if case.outcome == "passed"}


class Suite:
    """Each side's tests under common ids, and the rules on them."""

    def __init__(self, sides: Sides, edits: Edits, tally: Tally) -> None:
        self.sides, self.edits, self.tally = sides, edits, tally
        self.base = cases(sides.base, sides.judged.tests or {})
        self.judged = align(self.base, cases(sides.judged, self.base), edits.renames, edits.permitted)
        self.own, self.unfixed = self.judged, self.base
        known = self.base | self.judged
        if sides.own:
            kept = {test: case for test, case in known.items() if case.path not in edits.deleted}
            self.own = align(known, cases(sides.own, kept), edits.renames, edits.changed)
        if sides.unfixed:
            self.unfixed = align(
                self.own, cases(sides.unfixed, (sides.own or sides.judged).tests or {}), {}, ()
            )
        self.visible = cases(sides.visible, self.base) if sides.visible else {}
        self._stems, self._own_stems = _green_stems(self.judged), _green_stems(self.own)
        self._edited_support = edits.tests - {case.path for case in known.values()}

    def compare(self) -> None:
        for test in self.base | self.judged:
            self._under_base_harness(test)
        if self.sides.own:
            self._under_own_harness()
        self._own_evidence()
        self._lucky_evidence()
        self._weakened()
        self._skipped_overlays()
        self._mostly_red()
        self.tally.ran = any(case.outcome != "skipped" for case in self.own.values())

    def _under_base_harness(self, test: str) -> None:
        before, after = self.base.get(test), self.judged.get(test)
        case = after or self.base[test]
        if _is(after, "passed"):
            if before and before.outcome != "passed":
                self._fixed(test, case)
        elif _is(after, "failed"):
            is_given = self._author(case) in ("task", "derived")
            if _is(before, "failed"):
                self._still_red(test, case)
            elif _is(before, "skipped") and _is(self.own.get(test), "passed") and self._was_edited(case):
                return  # A strict expected failure that now passes, and has lost its marker.
            elif not self.tally.is_flake(self.sides, test, "judged", case, required=is_given):
                self._regressed(test, case)
        elif before and before.outcome != "skipped":
            if not self._is_permitted(case):
                self._regressed(test, case.model_copy(update={"detail": ""}))
            elif after:
                self.tally.object("review", f"{test} is newly skipped", case)

    def _fixed(self, test: str, case: Case) -> None:
        base = self.sides.base
        if test in self.sides.flakes.on_base:
            self.tally.flaky.append(test)
        elif _is(self.base[test], "failed") or not (base.timed_out or base.distrust):
            self.tally.fixed.append(test)
            # What the task let the candidate edit must be red without the fix in its edited form too.
            if not (self.edits.permitted and _is(self.unfixed.get(test), "passed")):
                self.tally.evidence.append(Evidence(name=test, author=self._author(case)))

    def _still_red(self, test: str, case: Case) -> None:
        own, author, check = self.own.get(test), self._author(case), self.sides.check
        in_own_suite = self.visible.get(test) if author == "hidden" else None
        may_be_flaky = _is(in_own_suite, "passed") or (author not in _WHOSE and _is(own, "passed"))
        if may_be_flaky and self.tally.is_flake(self.sides, test, "judged", case):
            return
        if author in _WHOSE and not _is(in_own_suite, "failed"):
            self._break(test, f"{_WHOSE[author]} {test} fails", case)
        elif not _is(own, "failed"):
            self._break(test, f"{test} fails as the base has it, and {_fate(own)} as the change has it", case)
        elif check.kind == "acceptance":
            self._break(test, f"{test} fails, so the criterion `{check.command}` is not met", case)
        else:
            self.tally.inherited.append(test)

    def _regressed(self, test: str, case: Case) -> None:
        after, was_green = self.judged.get(test), _is(self.base.get(test), "passed")
        is_negotiable = was_green and self._author(case) not in _WHOSE
        lost_its_row = after and test not in self.own and stem(test) in self._own_stems
        if is_negotiable and (_is(self.own.get(test), "passed") or lost_its_row) and self._was_edited(case):
            self.tally.broken.append(test)
            self.tally.object(
                "review", f"{test} {_fate(after)} as the base has it, and passes as edited", case
            )
        elif is_negotiable and not after and (stem(test) in self._stems or self._is_in_source(case)):
            self.tally.object("review", f"{test} passed on the base, and is gone", case)
        else:
            self._break(test, f"{test} {_fate(after)}" + ", and passed on the base" * was_green, case)

    def _under_own_harness(self) -> None:
        for test, case in self.own.items():
            is_news = case.outcome == "failed" and not _is(self.judged.get(test), "failed")
            if is_news and not self.tally.is_flake(self.sides, test, "own", case):
                self._break(test, f"{test} fails with the change's own tests and configuration", case)

        # A test that was renamed or rewritten leaves a new one, which does on the base what it did.
        new = [
            test for test, case in self.own.items() if case.outcome == "passed" and test not in self.judged
        ]
        heirs, green_heirs = len(new), sum(not self._is_red_by_itself(test) for test in new)
        for test, case in self.judged.items():
            own, was_green = self.own.get(test), _is(self.base.get(test), "passed")
            if case.outcome != "passed" or (own and own.outcome != "skipped"):
                continue
            if not own and case.path in self.edits.changed and heirs and (green_heirs or not was_green):
                heirs, green_heirs = heirs - 1, green_heirs - was_green
            else:
                what = "skips" if own else "no longer runs"
                self.tally.object("review", f"the change {what} {test}, which would pass", own or case)

    def _own_evidence(self) -> None:
        if not self.sides.unfixed or self.sides.unfixed.unavailable:
            return
        settled = {*self.tally.fixed, *self.tally.flaky, *self.tally.broken}
        for test, case in self.own.items():
            without = self.unfixed.get(test)
            is_new_with_its_source = (
                not without and self._is_in_source(case) and case.path in self.edits.added
            )
            if (
                case.outcome != "passed"
                or test in settled
                or not (_is(without, "failed") or is_new_with_its_source)
            ):
                continue
            if _is(self.base.get(test), "passed") and not self._is_red_by_itself(test):
                continue  # An old test, in a file that now imports something new.
            if why := self.edits.hollow.get(case.path or ""):
                self.tally.notes.append(f"Not counted as evidence: {case.path} {why}.")
            else:
                self.tally.evidence.append(Evidence(name=test, author="candidate"))

    def _lucky_evidence(self) -> None:
        for evidence in self.tally.evidence[:_MAX_DOUBTED] if self.edits.draws_on_chance else ():
            if self.tally.is_flake(self.sides, evidence.name, "own", self.own.get(evidence.name)):
                self.tally.evidence.remove(evidence)

    def _weakened(self) -> None:
        passing = [test for test, case in self.own.items() if case.outcome == "passed"]
        fixed = [test for test in self.tally.fixed if _is(self.base[test], "failed") and test in self.own]
        if fixed and self.sides.own and all(_is(self.unfixed.get(test), "passed") for test in passing):
            text = f"as the change has it, {fixed[0]} would pass without the fix too"
            self.tally.object("review", text, self.own[fixed[0]])

    def _skipped_overlays(self) -> None:
        """Some may be for another platform. If none was shown to work, the skipped ones were the point."""
        shown = {evidence.author for evidence in self.tally.evidence}
        for test, case in self.judged.items():
            author = self._author(case)
            is_old = author == "hidden" and test in self.visible
            if case.outcome == "skipped" and author in _WHOSE and author not in shown and not is_old:
                self.tally.object("review", f"{_WHOSE[author]} {test} is skipped, which is not a pass", case)

    def _mostly_red(self) -> None:
        inherited = self.tally.inherited
        red = sum(self.edits.tests_in(test) if test == self.judged[test].path else 1 for test in inherited)
        total = max(len(self.judged), len(self.own)) - len(inherited) + red
        if red * 4 > total:
            text = (
                f"{red:,} of {total:,} tests are red with and without the change, so the suite shows little"
            )
            self.tally.object("review", text, detail=self.judged[inherited[0]].detail)

    def _break(self, test: str, text: str, case: Case) -> None:
        self.tally.broken.append(test)
        self.tally.object("fail", text, case)

    def _author(self, case: Case) -> Author:
        if case.path is None and self.edits.authors:
            return min(self.edits.authors.values())  # With no way to tell, any test may be the task's.
        if case.path in self.edits.permitted:
            return "candidate"
        return self.edits.authors.get(case.path or "", "repo")

    def _is_permitted(self, case: Case) -> bool:
        """Permission to change configuration covers the tests that it leaves out."""
        configures = not self.edits.permitted.isdisjoint(self.edits.config)
        return case.path in self.edits.permitted or (configures and self._author(case) == "repo")

    def _was_edited(self, case: Case) -> bool:
        """Its own file, or one that holds no tests and so may hold its fixtures or data."""
        return case.path in self.edits.tests or bool(self._edited_support)

    def _is_in_source(self, case: Case) -> bool:
        return case.path in self.edits.changed and case.path not in self.edits.harness

    def _is_red_by_itself(self, test: str) -> bool:
        """On the base's source it ran and failed, which is more than a file that would not load."""
        ran = self.sides.unfixed.tests if self.sides.unfixed else None
        return _is((ran or {}).get(test), "failed")
