"""Moves addresses and credentials out of an import's starmaps and into its env file."""

from __future__ import annotations

import dataclasses
import re
from urllib.parse import unquote

from ..masking.names import BUILT_IN_NAMES, is_ordinary_value, is_secret_name
from ..masking.shapes import find_secrets
from ..masking.spans import Span, cover, last_group
from ..values.data import is_number
from .envfile import EnvFile
from .records import NewCheck, NewStep, NewSuite, Todo
from .text import Expr, Interpolated, Phrase, Value, joined, parts_of, replaced, template_source, with_literals

_FIELDS_OF_DATA = ("headers", "params", "cookies", "form", "json", "files", "body_text")
_HEADERS_WITH_HOSTS = ("host", "authority", "x-forwarded-host")
_HEADERS_WITH_ORIGINS = ("origin", "referer")
# The parts of each kind of `auth` that are no credential.
_PUBLIC_IN_AUTH = ("scope", "region", "service")
_MULTIPART_FIELD = re.compile(r'(?<=\bname=")([^"\r\n]+)"\r?\n\r?\n([^\r\n]+)')
# Some APIs take their key in a query, under a name that is too common to be secret anywhere else.
_KEY_IN_QUERY = re.compile(r"(?i)[?&](?:key|appid)=((?=[^&\s]*\d)[\w.%-]{16,})")
# A webhook's or a bot's key often stands in the path. A long id looks the same, and does no harm in the env.
_KEY_IN_PATH = re.compile(r"(?<=/)((?=[\w:-]*[a-z])(?=[\w:-]*[A-Z])(?=[\w:-]*\d)[\w:-]*?[^\W_]{20}[\w:-]*)", re.ASCII)
# As in `set("password", "x")` and `{key: "password", value: "x"}`.
_PAIR_IN_CODE = re.compile(r"""(?=["']([\w-]+)["']\s*,\s*(?:["']?value["']?\s*:\s*)?["']([^"'\n]+)["'])""")
_KEYS_IN_CODE = (
    re.compile(r"""(?:\bbtoa\(|\b(?:Hmac\w+|encrypt)\([^;\n]*,)\s*["']([^"'\n]+)["']\s*\)"""),
    re.compile(r""" -(?:hmac|u|-user) +["']?([^\s"'$+][^\s"']*)"""),
)
_NAME_BEFORE = re.compile(r"([A-Za-z][\w-]*)(?:\W|Bearer|Basic|value|content|CDATA)*\Z")
_ORIGIN = re.compile(r"(?i)\b(?:https?|wss?)://[\w.\[\]:-]*[\w\]]")
_WORD = re.compile(r"[\w.~+-]{6,}")


def move_to_env(suite: NewSuite) -> None:
    """Leave no address and no credential in the suite's starmaps."""
    env = suite.env
    steps = [step for task in suite.all_tasks() for step in task.steps]
    for step in steps:
        _move_address(step, env)
        _move_credentials(step, env)

    # What is in the env by now may also stand where no name gives it away, such as in a path or a Referer.
    mentions = _Mentions(env)
    for step in steps:
        mentions.replace_in_step(step)
    for file in suite.files:
        file.description = mentions.removed_from(file.description)
    for task in suite.all_tasks():
        task.description = mentions.removed_from(task.description)
        task.todos = list(map(mentions.removed_from_todo, task.todos))


def _move_address(step: NewStep, env: EnvFile) -> None:
    request = step.request
    if not request or "url" not in request:
        return
    origin, rest = _split_at_path(request["url"])
    if not origin:
        return
    origin, login = _without_login(origin)
    if login and "auth" not in request:
        request["auth"] = {"basic": login}
    request["url"] = rest or "/"
    if step.service is not None or any(_is_set_at_run_time(part) for part in parts_of(origin)):
        request["base_url"] = env.keep("server_url", origin)
    else:
        step.service = env.service_for(origin)


def _is_set_at_run_time(part: str | Expr) -> bool:
    return isinstance(part, Expr) and not part.code.startswith(("env.", "getenv("))


def _split_at_path(url: Phrase) -> tuple[Phrase, Phrase]:
    """Return an absolute URL's scheme and authority, and all that follows. A relative URL has only the second."""
    parts = parts_of(url)
    match parts:
        case (Expr(code) as address, str(path), *rest) if code.startswith("getenv(") and path.startswith("/"):
            return address, joined(path, *rest)
    scheme = re.match(r"(?i)https?://", parts[0]) if isinstance(parts[0], str) else None
    if not scheme:
        return "", url
    for index, part in enumerate(parts):
        if isinstance(part, str) and (end := re.compile("[/?#]").search(part, scheme.end() if index == 0 else 0)):
            return joined(*parts[:index], part[: end.start()]), joined(part[end.start() :], *parts[index + 1 :])
    return url, ""


def _without_login(origin: Phrase) -> tuple[Phrase, list[Phrase]]:
    """Return the origin without its `user:password@`, and those two."""
    if isinstance(origin, str) and (match := re.fullmatch(r"(\w+://)([^:]*):?(.*)@(.*)", origin)):
        return match[1] + match[4], [unquote(match[2]), unquote(match[3])]
    return origin, []


def _move_credentials(step: NewStep, env: EnvFile) -> None:
    step.template_vars = _without_secrets(step.template_vars, "", env)
    step.asserts = [_check_without_secrets(check, env) for check in step.asserts]
    request = step.request or {}
    for name, value in request.items():
        if name == "cookies" and isinstance(value, dict):
            request[name] = {key: _secret(inner, f"{key} cookie", env) for key, inner in value.items()}
        elif name in ("headers", "params", "form") and isinstance(value, dict):
            request[name] = {key: _pair_without_secrets(name, key, inner, env) for key, inner in value.items()}
        elif name == "files":
            request[name] = [_part_without_secrets(part, env) for part in value]
        elif name == "json":
            request[name] = _without_secrets(value, "", env)
        elif name == "body_text":
            request[name] = with_literals(value, lambda text: _text_without_secrets(text, env))
        elif name == "url":
            request[name] = with_literals(value, lambda text: _text_without_secrets(text, env, is_url=True))
        elif name == "auth" and isinstance(value, dict):
            request[name] = {kind: _auth_without_secrets(kind, given, env) for kind, given in value.items()}
        elif name in ("proxy", "base_url") and value and not isinstance(value, Expr):
            request[name] = env.keep("proxy_url" if name == "proxy" else "server_url", value)


def _pair_without_secrets(field: str, key: Phrase, value: Value, env: EnvFile) -> Value:
    """Return the value of a header, a param or a form's field. Some names tell a secret or an address only there."""
    name = template_source(key)
    if isinstance(value, str) and value:
        if field == "headers" and name.lower() in _HEADERS_WITH_HOSTS:
            return env.keep("host", value)
        if field != "headers" and any(span.start == len(name) + 2 for span in _secrets_in(f"?{name}={value}")):
            return env.keep_secret(name, value)
    return _without_secrets(value, name, env)


def _part_without_secrets(part: dict[str, Value], env: EnvFile) -> dict[str, Value]:
    """Return an entry of `files`. Without a file name, it is a field of the form."""
    name = "" if "filename" in part else template_source(part["field"])
    return part | {"text": _without_secrets(part["text"], name, env)} if "text" in part else part


def _auth_without_secrets(kind: str, given: Value, env: EnvFile) -> Value:
    if isinstance(given, dict):
        return {key: part if key in _PUBLIC_IN_AUTH else _secret(part, key, env) for key, part in given.items()}
    if isinstance(given, list):
        user, password = given
        # An API key often goes as the user name, with an empty password.
        user = _secret(user, "api_key", env) if password == "" else with_literals(user, lambda text: _user(text, env))
        return [user, _secret(password, "password", env)]
    return _secret(given, "token", env)


def _user(name: str, env: EnvFile) -> Phrase:
    return env.keep("username", name) if name else name


def _check_without_secrets(check: NewCheck, env: EnvFile) -> NewCheck:
    last_key = re.search(r"([\w-]*)\W*\Z", check.path)
    name = last_key[1] if last_key and check.op in ("eq", "ne") and "|" not in check.path else ""
    return check if check.op == "schema" else dataclasses.replace(check, value=_without_secrets(check.value, name, env))


def _without_secrets(value: Value, name: str, env: EnvFile) -> Value:
    """Return the data with an expression in place of each value that is secret by its name or its shape."""
    if isinstance(value, dict):
        return {
            key: _without_secrets(inner, _name_inside(template_source(key), name), env) for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_without_secrets(inner, name, env) for inner in value]
    if is_secret_name(name) and not (isinstance(value, str) and is_ordinary_value(name, value)):
        return _secret(value, name, env)
    return with_literals(value, lambda text: _text_without_secrets(text, env))


def _name_inside(key: str, parent: str) -> str:
    """Return the name that a key's value goes by. In an object such as `credentials`, all keys are secret."""
    is_inherited = not is_secret_name(key) and BUILT_IN_NAMES.is_secret_key(key, parent, is_secret_name(parent))
    return f"{key} secret" if is_inherited else key


def _secret(value: Value, title: str, env: EnvFile) -> Value:
    """Return what reads a credential from the env. Beside an expression, only text that looks random is one."""
    if isinstance(value, Interpolated):
        return with_literals(
            value,
            lambda text: replaced(
                _WORD, text, lambda word: env.keep_secret(title, word[0]) if re.search(r"\d", word[0]) else None
            ),
        )
    return env.keep_secret(title, value) if (isinstance(value, str) and value) or is_number(value) else value


def _secrets_in(text: str) -> list[Span]:
    fields = [Span(*field.span(2)) for field in _MULTIPART_FIELD.finditer(text) if is_secret_name(field[1])]
    return [*find_secrets(text), *fields, *map(last_group, _KEY_IN_QUERY.finditer(text))]


def _text_without_secrets(text: str, env: EnvFile, is_url: bool = False) -> Phrase:
    """Return the text with an expression for each secret in it. The env gets each just as the text spells it."""
    pieces: list[Phrase] = []
    done = 0
    in_path = map(last_group, _KEY_IN_PATH.finditer(text.partition("?")[0] if is_url else ""))
    for start, end in sorted([*_secrets_in(text), *in_path], key=lambda span: (span.start, -span.end)):
        if start < done:
            continue
        name = _NAME_BEFORE.search(text, max(start - 80, 0), start)
        reader = env.keep_secret(name[1] if name and is_secret_name(name[1]) else "secret", text[start:end])
        if is_url and not re.fullmatch(r"[\w.~-]+", text[start:end], re.ASCII):
            reader = Expr(f"raw({reader.code})")  # it is percent-encoded already
        pieces += [text[done:start], reader]
        done = end
    return joined(*pieces, text[done:])


def _is_distinctive(secret: str) -> bool:
    """Return whether text that equals this secret must be it. The password `password` is also just a word."""
    if secret.isalpha():
        return len(secret) >= 16
    return len(secret) >= (10 if secret.isdecimal() else 6)


def _as_prose(phrase: Phrase) -> str:
    return "".join(f"<{part.code}>" if isinstance(part, Expr) else part for part in parts_of(phrase))


class _Mentions:
    """Finds the env's addresses and credentials in any text."""

    def __init__(self, env: EnvFile) -> None:
        self._env = env
        self._addresses = {env.base_url: Expr("env.base_url")}
        for name, service in env.services.items():
            self._addresses.setdefault(service.get("base_url"), Expr(f"env.services[{name!r}].base_url"))
        self._secrets = {text: reader for text, reader in env.secrets.items() if _is_distinctive(text)}
        self._of_several_words = [text for text in self._secrets if not _WORD.fullmatch(text)]

    def replace_in_step(self, step: NewStep) -> None:
        request = step.request or {}
        for name, value in request.items():
            if name == "url":
                request[name] = with_literals(value, self._secret_words_replaced)
            elif name in _FIELDS_OF_DATA:
                request[name] = with_literals(value, self._replaced)
        for name, value in request.get("headers", {}).items():
            if template_source(name).lower() in _HEADERS_WITH_ORIGINS:
                request["headers"][name] = with_literals(value, self._without_any_address)
        step.template_vars = with_literals(step.template_vars, self._replaced)
        step.asserts = [
            dataclasses.replace(check, value=with_literals(check.value, self._replaced))
            if check.op not in ("regex", "schema")
            else check
            for check in step.asserts
        ]

    def removed_from(self, text: str) -> str:
        """Return prose or code with `<env.NAME>` for what the env holds, and `***` for other credentials."""
        for secret in self._of_several_words if text else ():
            text = text.replace(secret, f"<{self._secrets[secret].code}>")
        text = _as_prose(self._replaced(text))
        return cover(text, find_secrets(text, is_code=True))

    def removed_from_todo(self, todo: Todo) -> Todo:
        """Return the todo as `removed_from` would, and without what its code would have called or signed with."""
        code = self.removed_from(todo.code)
        pairs = [last_group(pair) for pair in _PAIR_IN_CODE.finditer(code) if is_secret_name(pair[1])]
        keys = [last_group(key) for pattern in _KEYS_IN_CODE for key in pattern.finditer(code)]
        # In a shell, unlike JavaScript, a word without quotes is a value.
        unquoted = find_secrets(code) if todo.language == "sh" else []
        code = _as_prose(self._without_any_address(cover(code, [*pairs, *keys, *unquoted])))
        return Todo(self.removed_from(todo.reason), code, todo.language)

    def _without_any_address(self, text: str) -> Phrase:
        return replaced(_ORIGIN, text, lambda origin: self._env.keep("site_url", origin[0]))

    def _replaced(self, text: str) -> Phrase:
        if text in self._secrets:
            return self._secrets[text]
        addresses = replaced(_ORIGIN, text, lambda origin: self._addresses.get(origin[0]))
        phrase: Phrase = with_literals(addresses, self._secret_words_replaced)
        return phrase

    def _secret_words_replaced(self, text: str) -> Phrase:
        return replaced(_WORD, text, lambda word: self._secrets.get(word[0]))
