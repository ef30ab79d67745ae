"""The words that people read in a name."""

from urllib.parse import unquote

import polars as pl

# One group of each alternative is the part that is read.
_LOCAL_PART = "|".join(
    (
        r"^/c/[^/]+/([^/]+).*",  # /c/en/ice_cream/n
        r"^/r/(.+)",  # /r/AtLocation
        r"^\w+://[^/]+/(?:resource|wiki)/([^#]+)$",  # A wiki's title may hold a slash: resource/AC/DC
        r"^\w+://.*[/#]([^/#]+)/?$",
        r"^(?:[a-z][\w-]*:)+([^\s/:_]\S*)$",  # dbr:Pink_Floyd
    )
)


def readable(names: pl.Series) -> pl.Series:
    """`http://example.org/Caf%C3%A9_Noir` reads "Café Noir", and `/r/AtLocation` reads "At Location"."""
    texts = names.str.replace(_LOCAL_PART, "${1}${2}${3}${4}${5}")
    escaped = texts.str.contains(r"^\S*%[0-9A-Fa-f]{2}\S*$").arg_true()
    if len(escaped):
        texts = texts.scatter(escaped, [unquote(text) for text in texts.gather(escaped)])
    # A name that has spaces or underscores already shows its words: "Leonardo DiCaprio" has two.
    camel = texts.str.contains(r"^[^\s_]*(?:\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}{2})[^\s_]*$").arg_true()
    if len(camel):
        split = texts.gather(camel).str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        texts = texts.scatter(camel, split.str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2"))
    return texts.str.replace_all(r"[_\s]{2,}|[_\s--[ ]]", " ").str.strip_chars(" ")
