"""The text that a graph came from, so that an error can point into it."""

from dataclasses import dataclass

_MOST_SHOWN = 100


@dataclass(frozen=True)
class Source:
    """A text, and the name of its file."""

    name: str
    text: str

    def point(self, position: int | None, message: str) -> str:
        """The message after its file, line and column, then that line with a caret."""
        if position is None:
            return f"{self.name}: {message}"
        start = self.text.rfind("\n", 0, position) + 1
        first = max(start, position - _MOST_SHOWN)
        line = self.text[first : position + _MOST_SHOWN].partition("\n")[0]
        shown = "".join(character if character.isprintable() else " " for character in line)
        number = self.text.count("\n", 0, position) + 1
        return f"{self.name}:{number}:{position - start + 1}: {message}\n    {shown}\n    {' ' * (position - first)}^"
