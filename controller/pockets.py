"""What each pocket holds or has been promised, so that no strap is ever exceeded."""

from dataclasses import dataclass

from notesort.controller.rules import REJECT, Mode, Pocket, traits_of
from notesort.core import Money, Verdict


@dataclass
class _Stack:
    pocket: Pocket
    notes: int = 0
    value: Money = 0
    """Both count the notes that are still on their way."""
    coming: int = 0
    coming_value: Money = 0
    kind: tuple[object, ...] | None = None
    overflowed: bool = False
    """A note was too large for the rest of the strap, which may never be met exactly."""

    def kind_of(self, verdict: Verdict) -> tuple[object, ...]:
        same = (*self.pocket.same, "currency") if self.pocket.strap_value else self.pocket.same
        return traits_of(verdict, same)

    @property
    def full(self) -> bool:
        strap, strap_value = self.pocket.strap, self.pocket.strap_value
        by_count = bool(strap and self.notes >= strap)
        return self.overflowed or by_count or bool(strap_value and self.value >= strap_value)

    @property
    def awaits_a_kind(self) -> bool:
        return self.kind is None and bool(self.pocket.same)

    def add(self, verdict: Verdict, count: int = 1) -> None:
        self.notes += count
        self.value += count * (verdict.value or 0)
        if not self.notes:
            self.kind = None
        elif self.kind is None:
            self.kind = self.kind_of(verdict)


class Pockets:
    def __init__(self, mode: Mode, gates: int) -> None:
        self.mode, self.reject = mode, gates
        self._stacks = [_Stack(pocket) for pocket in mode.pockets]
        self._strapped = any(pocket.strap or pocket.strap_value for pocket in mode.pockets)
        self._numbers = {pocket.name: number for number, pocket in enumerate(mode.pockets)}
        self._targets = [
            [self._numbers[name] for name in rule.to if name != REJECT] for rule in mode.rules
        ]
        self._firsts: dict[int, tuple[object, ...]] = {}
        self._targets_by_kind: dict[object, list[int]] = {}

    def reserve(self, verdict: Verdict) -> tuple[int, str | None]:
        """The note's pocket, and why that is the reject pocket if its verdict doesn't say."""
        kind = verdict.grade, verdict.reasons, verdict.design, verdict.direction
        if (targets := self._targets_by_kind.get(kind)) is None:
            targets = self._targets_by_kind[kind] = self._targets_for(verdict)
        if targets:
            return self._reserve_among(targets, verdict)
        return self.reject, {"reject": None, "ungraded": "ungraded"}.get(verdict.grade, "no-rule")

    def _targets_for(self, verdict: Verdict) -> list[int]:
        """The answer lasts, as a rule's first note never changes."""
        for index, rule in enumerate(self.mode.rules):
            traits = traits_of(verdict, rule.same)
            if rule.takes(verdict) and self._firsts.setdefault(index, traits) == traits:
                return self._targets[index]
        return []

    def _reserve_among(self, numbers: list[int], verdict: Verdict) -> tuple[int, str | None]:
        value = verdict.value or 0
        if len(numbers) > 1:  # An empty pocket is kept for a kind that has none yet.
            numbers = sorted(numbers, key=lambda number: self._stacks[number].awaits_a_kind)
        for number in numbers:
            stack = self._stacks[number]
            if stack.kind and stack.kind != stack.kind_of(verdict):
                continue
            if stack.pocket.strap_value and stack.value + value > stack.pocket.strap_value:
                stack.overflowed |= value <= stack.pocket.strap_value
            elif not stack.full:
                stack.add(verdict)
                stack.coming += 1
                stack.coming_value += value
                return number, None
        return self.reject, "no-room"

    def release(self, number: int, verdict: Verdict) -> None:
        """A note that had a place has landed, there or elsewhere, or is lost."""
        if number < len(self._stacks):
            stack = self._stacks[number]
            stack.add(verdict, -1)
            stack.coming -= 1
            stack.coming_value -= verdict.value or 0

    def landed(self, number: int, verdict: Verdict, count: int = 1) -> None:
        if number < len(self._stacks):
            self._stacks[number].add(verdict, count)

    def remember_first(self, verdict: Verdict) -> None:
        """For a deposit that goes on after a restart."""
        for index, rule in enumerate(self.mode.rules):
            if rule.same and rule.takes(verdict):
                self._firsts.setdefault(index, traits_of(verdict, rule.same))

    def emptied(self, number: int) -> None:
        if number < len(self._stacks):
            old = self._stacks[number]
            kind = old.kind if old.coming else None
            self._stacks[number] = _Stack(
                old.pocket, old.coming, old.coming_value, old.coming, old.coming_value, kind
            )

    @property
    def lamps(self) -> int:
        """A bit for each strap that is complete."""
        stacks = enumerate(self._stacks if self._strapped else ())
        return sum(1 << number for number, stack in stacks if stack.full and not stack.coming)

    @property
    def blocked(self) -> bool:
        """Whether more notes like those in a full pocket would have nowhere to go."""
        for targets in self._targets if self._strapped else ():
            stacks = [self._stacks[number] for number in targets]
            room = {stack.kind or None for stack in stacks if not stack.full}
            if any(stack.full and room.isdisjoint({None, stack.kind}) for stack in stacks):
                return True
        return False

    def holding(self) -> dict[str, int]:
        return {stack.pocket.name: stack.notes - stack.coming for stack in self._stacks}
