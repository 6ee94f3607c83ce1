"""What rows have shown about how a command's logs are spelt, and the guesses made before that."""

from dataclasses import dataclass, field
from typing import Any

# Facts that are worth a note.
CURRENCIES, REPEATED_HOUR = "currencies", "repeated hour"
BATCHES, FIRST_SHEET = "batches", "first of several sheets"
TAKEN_AS_POSITIVE, AKIN_TO_POSITIVE = "taken as positive", "akin to positive"
TOTALS = "row of totals"
UNBINNED = "column with too many numbers"


@dataclass
class Memory:
    """One for the whole command, so that no answer depends on where a file or a block ends.

    `watch` stores it, so the keys of its dicts must not change.
    """

    facts: dict[str, Any] = field(default_factory=dict)  # Those that bear on a value only grow.
    # How each question has been answered for some row. None means that the row was refused.
    guesses: dict[str, Any] = field(default_factory=dict)
    miscounts: list[str] = field(default_factory=list)  # what was read wrongly, and the remedy
    revised: bool = False  # whether earlier rows would now be read in another way

    @property
    def undecided(self) -> bool:
        """Whether a row was refused that a later one may explain."""
        return None in self.guesses.values()

    def rely(self, question: str, answer: object) -> None:
        self.guesses[question] = answer

    def revise(self, question: str, answer: object, miscount: str = "") -> None:
        """Give the answer that the facts now call for."""
        if (before := self.guesses.get(question, answer)) != answer:
            self.guesses[question], self.revised = answer, True
            if before is not None:
                self.miscounts.append(miscount)

    def start_over(self) -> None:
        """Keep the facts, to read every row again in their light."""
        self.guesses.clear()
        self.miscounts.clear()
        self.revised = False
