"""Removing passwords, tokens and signatures from URLs, and from text that quotes them."""

import re
from urllib.parse import quote, unquote, unquote_plus

HIDDEN = "***"
# Stands for a secret without being one.
_PLACEHOLDER = re.compile(r"\*\*\*|\$\{\w+\}")
_USERINFO_IN_TEXT = re.compile(r"(\w*)://([^\s/]*)@")
_USERINFO = re.compile(
    r"""(\w*)://(?![^@]*::\w+://)  # In a chain such as zip://a::ftp://b, not the next link's.
    ( (?:(?<!http://)(?<!https://)|(?![^/?@]*:\d+/))  # A web server's port is no password.
      [^/?]*:.*  # Up to the last @, since an unescaped password may hold anything.
    | [^/?]* )@""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_SECRET_PARAMETER = re.compile(
    r"(?i)(?<=[?&;])"
    r"([\w.-]*(?:password|passwd|pwd|secret|token|key|keyid|credential|signature|sig|odbc_connect)=)"
    r"([^&;\s'\"]+)"
)
# Services name their secrets as they like, so a stored URL keeps only these parameters.
_HARMLESS_PARAMETER = re.compile(
    r"(?i)(format|output|export|download|dl|raw|gid|sheet|single|version_?id|host|port|driver"
    r"|charset|ssl[_a-z]*(mode|cert|ca)|connect_timeout|schema|warehouse|role)=[^;]*"
)
# Shorter secrets are hidden inside URLs only: elsewhere they are likelier to be ordinary text.
_DISTINCTIVE = 6


def redact(text: str, *urls: str) -> str:
    """The text without the credentials of any URL in it, nor those of `urls` in any spelling."""
    for url in urls:
        secrets = [value for _, value in _SECRET_PARAMETER.findall(url)]
        if login := _USERINFO.search(_SECRET_PARAMETER.sub("", url)):
            text = text.replace(login[0], _without_login(login))
            password = login[2].partition(":")[2]
            # A parser that trips over an unescaped password quotes a piece of it.
            secrets += [password, *re.split("[/@:?#]", password)]
        text = hide(text, *secrets)
    text = _USERINFO_IN_TEXT.sub(_without_login, text)
    return _SECRET_PARAMETER.sub(_without_value, text)


def hide(text: str, *secrets: str) -> str:
    """The text with *** in place of each secret, whether or not it is percent-encoded."""
    for secret in secrets:
        for spelling in (secret, unquote(secret), unquote_plus(secret), quote(secret, safe="")):
            if len(spelling) >= _DISTINCTIVE and not _PLACEHOLDER.fullmatch(spelling):
                text = text.replace(spelling, HIDDEN)
    return text


def masked(url: str) -> str:
    """One whole URL, with *** in place of everything that may be a credential."""
    url = _SECRET_PARAMETER.sub(_without_value, url)
    url = _USERINFO.sub(lambda login: _without_login(login, f"{HIDDEN}@"), url)
    address, parameters = split_parameters(url)
    kept = []
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        harmless = _HARMLESS_PARAMETER.fullmatch(parameter) or _PLACEHOLDER.fullmatch(value)
        kept.append(parameter if harmless else f"{name}={HIDDEN}" if value.strip("=") else HIDDEN)
    return f"{address}?{'&'.join(kept)}" if kept else address


def split_parameters(url: str) -> tuple[str, list[str]]:
    """A URL's address, and its `name=value` parameters. In a bucket, ? may be a wildcard."""
    address, _, query = url.partition("?")
    if query and (re.search(r"(?i)https?://", address) or re.match(r"[\w.-]+=", query)):
        return address, query.split("&")
    return url, []


def _without_login(login: re.Match[str], mark: str = "") -> str:
    scheme, (user, colon, password) = login[1], login[2].partition(":")
    # A lone name is a token on the web. Elsewhere it is a user, or a container.
    harmless = _PLACEHOLDER.fullmatch(password if colon else user) or not (
        colon or scheme.lower() in ("http", "https")
    )
    return login[0] if harmless else f"{scheme}://{mark}"


def _without_value(parameter: re.Match[str]) -> str:
    return parameter[0] if _PLACEHOLDER.fullmatch(parameter[2]) else parameter[1] + HIDDEN
