"""A check's tests, compared one by one."""

from runner.evaluator.observation import Case
from runner.evaluator.rules.pairing import align, cases, stem
from runner.evaluator.rules.sides import Edits, Sides, Tally
from runner.record.judgement import Evidence
from runner.task.contract import Author

_WHOSE = {"task": "the given test", "derived": "the derived test", "hidden": "the hidden test"}


def _is(case: Case | None, outcome: str) -> bool:
    return case is not None and case.outcome == outcome


def _fate(case: Case | None) -> str:
    return "did not run" if case is None else "fails" if case.outcome == "failed" else "is skipped"


class Suite:
    """The sides' tests under common ids, and the rules on them."""

    def __init__(self, sides: Sides, edits: Edits, tally: Tally) -> None:
        self.sides, self.edits, self.tally = sides, edits, tally
        self.base = cases(sides.base, sides.judged.tests or {})
        judged = cases(sides.judged, self.base)
        self.judged = align(self.base, judged, edits.renames, edits.permitted)
        known = self.base | self.judged
        self.own = self.judged
        if sides.own:
            kept = {test: case for test, case in known.items() if case.path not in edits.deleted}
            self.own = align(known, cases(sides.own, kept), edits.renames, edits.changed)
        self.unfixed = self.base
        if sides.unfixed:
            # Paired with the ids that the candidate's own run gave, then named as those are.
            raw = (sides.own or sides.judged).tests or {}
            self.unfixed = align(self.own, cases(sides.unfixed, raw), {}, ())
        self.families = {stem(test) for test, case in self.judged.items() if case.outcome == "passed"}
        self.paths = {case.path for case in known.values()}

    def compare(self) -> None:
        for test in self.base | self.judged:
            self._under_base_harness(test)
        if self.sides.own:
            self._under_own_harness()
        self._own_evidence()
        self._skipped_overlays()
        red, total = len(self.tally.inherited), max(len(self.judged), len(self.own))
        if red * 4 > total:
            text = f"{red} of {total} tests are red with and without the change, so the suite shows little"
            self.tally.object("review", text, detail=self.judged[self.tally.inherited[0]].detail)
        self.tally.ran = any(case.outcome != "skipped" for case in self.own.values())

    def _under_base_harness(self, test: str) -> None:
        before, after = self.base.get(test), self.judged.get(test)
        case = after or self.base[test]
        if _is(after, "passed"):
            if before and not _is(before, "passed"):
                self._fixed(test, case)
        elif not _is(after, "failed") and (before is None or _is(before, "skipped")):
            return
        elif not _is(after, "failed") and self._is_permitted(case):
            if after:
                self.tally.object("review", f"{test} is newly skipped", case)
        elif _is(after, "failed") and _is(before, "failed"):
            self._still_red(test, case)
        elif _is(before, "skipped") and _is(self.own.get(test), "passed") and self._was_edited(case):
            return  # A strict expected failure that now passes, and lost its marker.
        elif not (_is(after, "failed") and self.tally.is_flake(self.sides, test, "judged", case)):
            self._regressed(test, case)

    def _fixed(self, test: str, case: Case) -> None:
        if test in self.sides.flakes.on_base:
            self.tally.flaky.append(test)
            return
        self.tally.fixed.append(test)
        # What the task let the candidate edit must be red without the fix in its edited form too.
        if not (self.edits.permitted and _is(self.unfixed.get(test), "passed")):
            self.tally.evidence.append(Evidence(name=test, author=self._author(case)))

    def _still_red(self, test: str, case: Case) -> None:
        own, author = self.own.get(test), self._author(case)
        visible = (self.sides.visible.tests or {}).get(test) if self.sides.visible else None
        if (
            author == "hidden"
            and _is(visible, "passed")
            and self.tally.is_flake(self.sides, test, "judged", case)
        ):
            return
        if self.sides.check.kind == "acceptance":
            self._break(
                test, f"{test} still fails, and the criterion `{self.sides.check.command}` runs it", case
            )
        elif author in _WHOSE and not (author == "hidden" and _is(visible, "failed")):
            self._break(test, f"{_WHOSE[author]} {test} fails", case)
        elif _is(own, "failed"):
            self.tally.inherited.append(test)
        elif not (_is(own, "passed") and self.tally.is_flake(self.sides, test, "judged", case)):
            how = "passes" if _is(own, "passed") else _fate(own)
            text = f"{test} still fails as the base has it; it {how} only because the tests or their set-up changed"
            self._break(test, text, case)

    def _regressed(self, test: str, case: Case) -> None:
        before, after = self.base.get(test), self.judged.get(test)
        case = case if after else case.model_copy(update={"detail": ""})
        was_green = _is(before, "passed")
        required = self._author(case) in _WHOSE
        if was_green and not required and _is(self.own.get(test), "passed") and self._was_edited(case):
            self.tally.broken.append(test)
            self.tally.object(
                "review", f"{test} {_fate(after)} as the base has it, and passes as edited", case
            )
        elif (
            was_green
            and not required
            and not after
            and (stem(test) in self.families or self._in_source(case))
        ):
            self.tally.object("review", f"{test} passed on the base, and no longer exists", case)
        else:
            self._break(
                test, f"{test} {_fate(after)}" + (", and passed on the base" if was_green else ""), case
            )

    def _under_own_harness(self) -> None:
        new = [test for test in self.own if test not in self.base and test not in self.judged]
        # A test that was renamed or rewritten leaves a new one that does on the base what it did.
        heirs = [test for test in new if _is(self.own[test], "passed")]
        steady = sum(not self._is_red_by_itself(test) for test in heirs)
        room = len(heirs)
        for test, case in self.own.items():
            is_known_red = _is(self.judged.get(test), "failed")
            if (
                case.outcome == "failed"
                and not is_known_red
                and not self.tally.is_flake(self.sides, test, "own", case)
            ):
                self._break(test, f"{test} fails with the change's own tests and configuration", case)
        for test, case in self.judged.items():
            own = self.own.get(test)
            if case.outcome != "passed" or (own and own.outcome != "skipped"):
                continue
            was_green = _is(self.base.get(test), "passed")
            if own is None and case.path in self.edits.changed and room and (steady or not was_green):
                room, steady = room - 1, steady - was_green
            else:
                what = "skips" if own else "no longer runs"
                self.tally.object("review", f"the change {what} {test}, which would pass", own or case)

    def _own_evidence(self) -> None:
        unfixed = self.sides.unfixed
        if not unfixed or unfixed.unavailable:
            return
        credited = set(self.tally.fixed) | set(self.tally.flaky)
        for test, case in self.own.items():
            without = self.unfixed.get(test)
            if case.outcome != "passed" or test in credited or _is(without, "passed"):
                continue
            if without is None and not (self._in_source(case) and case.path in self.edits.added):
                continue
            if _is(self.base.get(test), "passed") and not self._is_red_by_itself(test):
                continue  # An old test, in a file that now imports something new.
            if why := self.edits.hollow.get(case.path or ""):
                self.tally.notes.append(f"Not counted as evidence: {case.path} {why}.")
            else:
                self.tally.evidence.append(Evidence(name=test, author="candidate"))

    def _skipped_overlays(self) -> None:
        """A few may be meant for another platform. If none was shown to work, the skipped ones were the point."""
        shown = {evidence.author for evidence in self.tally.evidence}
        for test, case in self.judged.items():
            author = self._author(case)
            if case.outcome == "skipped" and author in _WHOSE and author not in shown:
                visible = self.sides.visible.tests or {} if self.sides.visible else {}
                if not (author == "hidden" and test in visible):
                    self.tally.object(
                        "review", f"{_WHOSE[author]} {test} is skipped, so it has not passed", case
                    )

    def _break(self, test: str, text: str, case: Case) -> None:
        self.tally.broken.append(test)
        self.tally.object("fail", text, case)

    def _author(self, case: Case) -> Author:
        if case.path is None and self.edits.authors:
            return min(self.edits.authors.values())  # With no way to tell, every test may be the task's.
        if case.path in self.edits.permitted:
            return "candidate"
        return self.edits.authors.get(case.path or "", "repo")

    def _is_permitted(self, case: Case) -> bool:
        return case.path in self.edits.permitted or (case.path is None and bool(self.edits.permitted))

    def _was_edited(self, case: Case) -> bool:
        """Its own file, or one that holds no tests and so may hold its fixtures or data."""
        return any(path == case.path or path not in self.paths for path in self.edits.tests)

    def _in_source(self, case: Case) -> bool:
        return case.path in self.edits.changed - self.edits.harness

    def _is_red_by_itself(self, test: str) -> bool:
        """On the base's source it ran and failed, which is more than a file that would not load."""
        ran = self.sides.unfixed.tests or {} if self.sides.unfixed else {}
        return _is(ran.get(test), "failed")
