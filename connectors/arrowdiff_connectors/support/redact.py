"""The one function that takes secrets out of a name, an error, a command line or a file's text.

Every repetition in a pattern is bounded or is passed over once, so the time is linear.
"""

import re

MASK = "***"

_NAME = (
    r"(?:password|passwd|passphrase|pwd|token|secret|credentials?|signature"
    r"|(?:api|access|account|private|secret)[_.-]?key"
    r"|(?<=[?&])(?:sig|key|code|auth|jwt)|(?<=[_.-])pass)"
)
_GAP = r"[ \t]{0,8}"
_QUOTED = r"""'(?:[^'\\\n]|\\.|'')*+'?|"(?:[^"\\\n]|\\.|"")*+"?"""
_BRACED = r"\{(?:[^}\n]|\}\})*+\}?"
# A bare value runs to the next parameter, since a secret may itself hold a separator.
_BARE = r"""(?:[^\s&;"']|[&;](?=[^\s"'])(?![\w .-]{1,40}=)|["'](?=\w))++"""
_QUOTE = r"""(?:b?\\?["'])"""
_HEADER = rf"{_QUOTE}?{_GAP}[:=]{_GAP}{_QUOTE}?+"
_KEY_HEADER = (
    r"(?:api-?key|(?:access|secret|subscription)-key|(?<=\w)-(?:token|secret|password)"
    r"|\bx-[\w-]{0,40}?(?:key|auth|signature))"
)
_TOKEN = r"[\w.~+/=-]++"
_NO_PLAIN_WORD = r"(?!(?-i:[A-Z]?[a-z]{1,15}+)(?![\w~+/=-]|\.\w))"
_PROSE_AFTER_BEARER = r"(?-i:of|tokens?|auth|authentication|scheme|header|realm|error)(?![\w~+/-])"
_SCHEMES = "basic|bearer|token|digest|negotiate|aws4-hmac-sha256"
# Each way to write a secret: the part that stays, then the part that goes.
_FORMS = (
    (rf"authorization{_HEADER}(?:{_SCHEMES}) ", r"""[^\n"'\\]++"""),
    (rf"""{_NAME}["']{_GAP}[:=]{_GAP}""", _QUOTED),  # JSON, or a Python dict
    (rf'{_NAME}\\": ?\\"', r'(?:[^\\\n]|\\\\\\.|\\[^"\n])++'),  # JSON inside a JSON string
    (rf"(?:password|passwd|pwd) {{1,8}}={_GAP}|{_NAME}=", f"{_QUOTED}|{_BRACED}|{_BARE}"),
    (rf"(?<![\w-])--[\w-]{{0,40}}?{_NAME} {{1,8}}(?!-)", rf"{_QUOTED}|\S++"),
    # A header as a pair, ('name', 'value'). A longer list is more likely one of columns.
    (
        rf"[(\[]{_QUOTE}[\w-]{{0,40}}?(?:authorization|cookie|{_KEY_HEADER}){_QUOTE},{_GAP}{_QUOTE}",
        r"""(?:[^\n"'\\]|(?<==)"[^\s"']*+"(?![)\]]))++(?=\\?["'][)\]])""",
    ),
    (
        rf"\bcookie{_HEADER}(?=[\w.%-]{{1,100}}+=)",
        r"""(?:[^\n"'\\]|(?<==)\\?"[^\s"',}]++")++""",
    ),
    (rf"{_KEY_HEADER}{_QUOTE}?:{_GAP}{_QUOTE}?+", r"""[^\s"'\\,]++"""),
    (rf"(?:authorization|{_KEY_HEADER}){_HEADER}(?!(?:{_SCHEMES}) )", _NO_PLAIN_WORD + _TOKEN),
    (rf"\b(?-i:Bearer) {{1,8}}(?!{_PROSE_AFTER_BEARER})|\bbearer {{1,8}}{_NO_PLAIN_WORD}", _TOKEN),
    # A connection string with no scheme, user:password@host/database.
    (r"""(?<![^\s"'=])[\w.-]{1,64}:(?!//)""", r"[^\s@]{1,128}+(?=@[\w.:-]{1,256}+[/(])"),
)
_SECRET = re.compile("|".join(f"({kept})(?:{gone})" for kept, gone in _FORMS), re.IGNORECASE)

# A name and a colon with no port after it begin a password, which may itself look like a URI.
_ACCOUNT = r"""(?![A-Za-z]:[/\\])[^\s:/?#\["',]{0,64}+:(?!\d{1,5}+[\s"',/)])[^@\n]{0,128}+@"""
# What follows `://`, up to the next URI or line.
_AFTER_SCHEME = re.compile(rf"""(?<=\w://)(?:{_ACCOUNT})?+(?:(?![\s"',]\S{{0,40}}?\w://)[^\n])*+""")
# On the web, a user with no password of its own is a token. A database's is a name.
_WEB_TOKEN = re.compile(r"""(https?://)[^\s:/?#"',]+(?=(?::|:x-oauth-basic)?@)""", re.IGNORECASE)
_LONE_TOKEN = re.compile(r"[\w-]{32,}+(?=@)")
_USER = re.compile(r"(?![A-Za-z]:[/\\])[^\s:/?#\[]*+:")
_HOST_AND_PORT = re.compile(
    r"""[\w.@-]*+:\d{1,5}+(?:[\s"',)]|/[^\s@]*+(?:\s|$)|/[\w.-]*+\?(?:[^\s@]*&)?password=)"""
)
_AT_SERVER = re.compile(r"@(?:\[[\w:.%]*+\]|[\w.%-]*+)(?:/|:\d)")
_REST_OF_URI = re.compile(r"""(?:[^\s"'?]|\?(?!\w{1,40}=))*+""")


def redact(text: str) -> str:
    """Replace each password or token in the text with `***`."""
    # All are looked for in the text as it came, since one mask could hide the start of another.
    spans = [(found.end(1), found.end()) for found in _WEB_TOKEN.finditer(text)]
    for found in _AFTER_SCHEME.finditer(text):
        if span := _password_in(found[0]):
            spans.append((found.start() + span[0], found.start() + span[1]))
    spans += map(_value_of, _SECRET.finditer(text))
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _value_of(found: re.Match[str]) -> tuple[int, int]:
    """The span of a matched secret, without its quotes."""
    start, end = found.end(found.lastindex or 0), found.end()
    quote = found.string[start]
    if quote not in "'\"":
        return start, end
    return start + 1, end - (end - start > 1 and found.string[end - 1] == quote)


def _password_in(rest: str) -> tuple[int, int] | None:
    """Find the password in what follows `://`. If its end is in doubt, take the longer span."""
    if token := _LONE_TOKEN.match(rest):
        return token.span()
    user = _USER.match(rest)
    if not user:
        return None
    servers = [at.start() for at in _AT_SERVER.finditer(rest, user.end())]
    if servers and (uri := _REST_OF_URI.match(rest, servers[-1])):
        end = rest.rfind("@", 0, uri.end())
    else:
        end = -1 if _HOST_AND_PORT.match(rest) else rest.rfind("@")
    return None if end < user.end() else (user.end(), end)
