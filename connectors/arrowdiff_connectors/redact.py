"""The one function that takes secrets out of a name, an error, a command line or a file's text."""

import re

MASK = "***"

_SECRET_NAME = (
    r"(?:password|passwd|passphrase|pwd|token|secret|credentials?|signature"
    r"|(?:api|access|account|private|secret)[_.-]?key|(?<=[?&])sig|(?<=[?&])key|(?<=[_.-])pass)"
)
_QUOTED = r"""'(?:[^'\\\n]|\\.|'')*+'?|"(?:[^"\\\n]|\\.|"")*+"?"""
_VALUE = rf"""{_QUOTED}|\{{(?:[^}}\n]|\}}\}})*+\}}?"""
# A bare value runs to the next parameter, since a secret may itself hold a separator.
_BARE = r"""(?:[^\s&;"']|[&;](?=[^\s"'])(?![\w .-]{1,40}=)|["'](?=\w))++"""
_ASSIGNMENTS = re.compile(
    # One alternative for each way to write a secret. Its group is the part that stays.
    rf"""(authorization\\?["']?[ \t]{{0,8}}[:=][ \t]{{0,8}}\\?["']?"""
    r"""(?:(?:basic|bearer|token|digest|negotiate|aws4-hmac-sha256)[ ]))[^\n"']++"""
    rf"""|({_SECRET_NAME}["'][ \t]{{0,8}}[:=][ \t]{{0,8}})(?:{_QUOTED})"""
    rf"""|({_SECRET_NAME}\\":[ ]?\\")(?:[^\\\n]|\\\\\\.|\\[^"\n])*+"""
    rf"|((?:password|passwd|pwd)[ ]{{1,8}}=[ ]{{0,8}}|{_SECRET_NAME}=)(?:{_VALUE}|{_BARE})"
    rf"|((?<![\w-])--[\w-]{{0,40}}?{_SECRET_NAME}[ ]{{1,8}})(?!-)(?:{_QUOTED}|\S++)"
    r"|(\bbearer[ ])[\w.~+/=-]{20,}+"
    r"""|((?:authorization|x-api-key|-token)["']?:[ ]?["']?)(?=[^\s"']{16})[^\s"']++""",
    re.IGNORECASE,
)
# A URI's stretch of text ends at the next URI or line, so that each character is searched once.
_AFTER_SCHEME = re.compile(r"(?<=\w://)(?:(?!\s\S{0,40}?\w://)[^\n])++")
_USER = re.compile(r"(?![A-Za-z]:[/\\])[^\s:/?#\[]*+:")
_HOST_AND_PORT = re.compile(r"[\w.-]*+:\d{1,5}+(?:[\s\"',)]|/[^\s@]*+(?:\s|$))")
_PARAMETER_WITH_ADDRESS = re.compile(r"[^@]*+@[\w.:,\[\]-]*+/[\w.-]*+\?\w++=")
_LONE_TOKEN = re.compile(r"[\w-]{32,}+(?=@)")


def redact(text: str) -> str:
    """Replace each password or token in the text with `***`."""
    text = _AFTER_SCHEME.sub(lambda match: _mask_user(match[0]), text)
    return _ASSIGNMENTS.sub(_mask_value, text)


def _mask_value(match: re.Match[str]) -> str:
    kept = match[match.lastindex or 0]
    quote = match[0][len(kept) :][:1]
    return f"{kept}{quote}{MASK}{quote}" if quote in ("'", '"') else kept + MASK


def _mask_user(rest: str) -> str:
    """Mask the password in what follows `://`. Where its end is in doubt, mask more."""
    if token := _LONE_TOKEN.match(rest):
        return MASK + rest[token.end() :]
    user = _USER.match(rest)
    if not user or _HOST_AND_PORT.match(rest):
        return rest
    end = rest.find("@") if _PARAMETER_WITH_ADDRESS.match(rest) else rest.rfind("@")
    return rest if end < user.end() else rest[: user.end()] + MASK + rest[end:]
