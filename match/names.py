"""Names for the rows of results, no two of which look alike."""

import itertools
import re
import unicodedata

from tankppo.bot.client.identity import MAX_NAME_CHARS

# Python calls these printable, but they leave no ink: joiners, fillers, variation selectors and the Braille blank.
# The last is what a terminal is shown in place of any control character.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef\ufffd]")


def visible(name: str) -> str:
    """What a reader can make out."""
    words = _BLANK.sub("", unicodedata.normalize("NFKC", name)).split()
    return " ".join(filter(None, ("".join(filter(str.isprintable, word)) for word in words)))


def distinct(wish: str, taken: set[str], max_chars: int | None = MAX_NAME_CHARS) -> str:
    """`wish`, unless it looks like one that is `taken`: then `wish-2`, and so on. The result is added to `taken`."""
    stem = (visible(wish) or "bot")[: max_chars and max_chars - 4]
    names = itertools.chain([wish if visible(wish) else stem], (f"{stem}-{n}" for n in itertools.count(2)))
    name = next(name for name in names if visible(name) not in taken)
    taken.add(visible(name))
    return name
