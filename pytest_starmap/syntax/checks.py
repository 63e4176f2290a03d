"""Paths, one-line checks and asserts."""

from __future__ import annotations

import itertools
import re
from typing import Any

from ..checks.operators import CHINESE_OPERATOR, op_named
from ..checks.ops import OPS, Op
from ..checks.records import Check, Expected, Part, Path
from ..checks.shapes import ROOTS
from ..checks.suffixes import SUFFIXES
from ..errors import Fault, Where, suggest
from ..model import Vocabulary
from ..templates.dynamic import NO_NAMES, is_dynamic, names_in
from ..templates.template import Template, template_end
from ..values.data import MISSING, a_type
from .literals import load_literal, read_literal, string
from .located import NUMBER, check_size, compiled, number

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*'"""
_KEY = re.compile(r"(?:[^\s.\[\]|=!<>{}\"'()]|\{\{.*?\}\})++")
_INDEX = re.compile(rf"\[\s*(?:({_QUOTED})|(-?\d+|\*|\{{\{{.*?\}}\}}))\s*\]")
_SUFFIX = re.compile(rf"\s*+\|\s*(\w*)(?::(?:({_QUOTED})|((?:\{{\{{.*?\}}\}}|[^\s|])*+)))?")
_LITERAL_DEFAULT = re.compile(r"\s*+\|\s*default:(?=\[|\{(?!\{))")
_BRACKETS = re.compile(rf"{_QUOTED}|\\.|[\[\]]")
_OPERATOR = re.compile(rf"\s*([=!<>~]+|{CHINESE_OPERATOR.pattern})\s*|\s+(\w+)(?:\s+|$)")
_FUSED_OPERATOR = re.compile(rf"{_QUOTED}|(?P<operator>{CHINESE_OPERATOR.pattern})")
# A key that ends so has probably swallowed a word such as 应该 or 必须.
_SWALLOWED_WORD = re.compile(r"(?:[A-Za-z0-9][^\x00-\x7f]+|[应该当须必能可得会定要也都均并])$")
_CONSTANTS = {"true": True, "false": False, "null": None}
_BUILT_IN = Vocabulary({op.name: op for op in OPS}, {}, {}, {}, frozenset(), {})
_FORM = "write PATH OP VALUE, as in `response.status == 200`"


def _unquoted(token: str) -> Any:
    return token[1:-1] if token[0] == "'" else string(token)


def _path_at(text: str, where: Where, vocabulary: Vocabulary, depth: int) -> Path:
    """Return the path at the start of the text."""
    check_size(depth, 0)
    parts: list[Part] = []
    at = int(text.startswith("@"))  # in a filter, the element itself
    while at < len(text):
        if (at == 0 or text[at] == ".") and (match := _KEY.match(text, at + bool(at))):
            parts.append(_key(match[0], at, where))
        elif match := _INDEX.match(text, at):
            quoted = match[1] and Part("key", at, compiled(_unquoted(match[1]), where))
            parts.append(quoted or _key(match[2], at, where))
        elif text.startswith("[?", at):
            end = _filter_end(text, at)
            parts.append(Part("filter", at, _line(text[at + 2 : end].strip(), where, vocabulary, depth + 1)))
            at = end + 1
            continue
        elif at and (match := _LITERAL_DEFAULT.match(text, at)):
            literal, end = read_literal(text, match.end(), where)
            parts.append(Part("suffix", at, compiled(literal, where), "default"))
            at = end
            continue
        elif at and (match := _SUFFIX.match(text, at)):
            parts += _suffix(match, where, vocabulary, depth)
        elif text[at] in " \t\xa0\u3000=!<>" and at:
            break
        else:
            fix = 'keys are joined by dots, and an odd one is quoted: response.body_json["odd.key"]'
            after = f" after `{text[:at]}`" if at else ""
            raise Fault(f"the path can't go on with `{text[at]}`{after}", fix)
        at = match.end()
    if not at:
        raise Fault("the path is empty", "write one such as response.body_json.id")
    return _path(text[:at], tuple(parts), is_whole=depth == 0)


def _path(text: str, parts: tuple[Part, ...], is_whole: bool) -> Path:
    """Sum up a path's parts. Only a whole path can start at `vars`; inside a filter, that is a key like any other."""
    keys, trail, uses = [], [], NO_NAMES
    for part in parts:
        if part.kind == "key" and isinstance(part.argument, str):
            keys.append(part.argument)
            trail.append(part.argument)
        elif part.suffix:
            trail.append(f"|{part.suffix}")
            if part.suffix in ("jsonpath", "xpath"):
                # The name that a query ends in tells masking whether it reads a secret.
                trail += re.findall(r"\w++(?!\()", part.argument.text)[-1:]
        uses |= part.argument.uses if isinstance(part.argument, Check) else names_in(part.argument)
    variable = None
    if is_whole and parts and parts[0].argument == "vars":
        if len(parts) < 2 or parts[1].kind != "key" or not isinstance(variable := parts[1].argument, str):
            raise Fault("`vars` must be followed by a variable's name", "write it as vars.total")
        if variable in ("env", "template_vars"):
            raise Fault(f"`{variable}` is not a variable", "give a variable that value with `template_vars`")
        uses |= {variable}
    return Path(text, parts, tuple(keys), tuple(trail), uses, len(keys) == len(parts), variable)


def _key(text: str, at: int, where: Where) -> Part:
    return Part("star", at) if text == "*" else Part("key", at, compiled(text, where))


def _filter_end(text: str, start: int) -> int:
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if depth == 0:
            return token.start()
    raise Fault("the filter's `[?` is never closed", "write it as [?event == done]")


def _suffix(match: re.Match[str], where: Where, vocabulary: Vocabulary, depth: int) -> list[Part]:
    name, at = match[1], match.start()
    argument = _unquoted(match[2]) if match[2] else match[3]
    if name == "pick":
        return [part._replace(start=at) for part in _whole_path(argument or "", where, vocabulary, depth + 1).parts]
    if name == "default":
        return [Part("suffix", at, compiled(argument if match[2] else _default(argument), where), name)]
    if name not in SUFFIXES:
        fix = suggest(name, ["pick", "default", *SUFFIXES], "quote an argument that holds `|`, or use one of")
        raise Fault(f"unknown suffix `|{name}`", fix)
    suffix = SUFFIXES[name]
    if argument is None:
        if suffix.argument and not suffix.optional:
            raise Fault(f"`|{name}` needs an argument", f"write |{name}:ARGUMENT")
    elif suffix.argument is None:
        raise Fault(f"`|{name}` takes no argument")
    else:
        argument = Template(argument, where) if "{{" in argument else suffix.argument(argument)
    return [Part("suffix", at, argument, name)]


def _default(word: str | None) -> Any:
    """Return the value that stands after `|default:` without quotes."""
    if not word:
        raise Fault("`|default` needs a value", 'write |default:null, |default:0 or |default:""')
    _refuse_foreign_constant(word)
    return number(digits) if (digits := NUMBER.fullmatch(word)) else _CONSTANTS.get(word, word)


def _refuse_foreign_constant(word: str) -> None:
    if word not in _CONSTANTS and (word.lower() in _CONSTANTS or word == "None"):
        spelling = word.lower().replace("none", "null")
        raise Fault(f"`{word}` is not JSON", f'write {spelling}, or "{word}" for the text')


def _whole_path(text: str, where: Where, vocabulary: Vocabulary, depth: int) -> Path:
    path = _path_at(text.strip(), where, vocabulary, depth)
    if path.text != text.strip():
        fix = 'a path has no operator, and a key with spaces is quoted: response.body_json["first name"]'
        raise Fault(f"more text follows the path `{path.text}`", fix)
    return path


def plain_path(text: str, where: Where) -> Path:
    """Return the path in a field that is rendered already, and so must not be rendered again."""
    if "{{" in text:
        raise Fault("the path holds `{{`, which came from a value")
    return _whole_path(text, where, _BUILT_IN, 0)


def _value(text: str, op: Op, where: Where) -> tuple[Any, bool]:
    """Return the value of a one-line check, and whether it is a bare word."""
    if text in _CONSTANTS:
        return _CONSTANTS[text], False
    if digits := NUMBER.fullmatch(text):
        return number(digits), False
    if re.fullmatch(r"'[^']*'", text):
        return text[1:-1], False
    if text.startswith("{{") and template_end(text, 0) == len(text):
        return text, False
    if re.fullmatch(r"\[[A-Za-z_]+\]", text) and text[1:-1].lower() not in (*_CONSTANTS, "none"):
        # Chat streams end with [DONE]. For other ops, a list that lacks its quotes is as likely.
        if op.name in ("eq", "ne", "contains", "starts_with", "ends_with"):
            return text, False
    words = re.sub(r"\{\{.*?\}\}", "_", text).split()
    if text[0] in "\"'" or (text[0] in "[{" and not text.startswith("{{") and op.name != "regex"):
        try:
            return load_literal(text, where), False
        except Fault as fault:
            raise Fault(f"the value is not JSON: {fault.cause}", fault.fix) from None
    if text[0] in "“”‘’「":
        raise Fault("the value is in typographic quotes", 'use plain ones: "text"')
    if len(words) > 1:
        raise Fault("the value is several bare words", f'put it in quotes: "{text}"; a line holds one check')
    _refuse_foreign_constant(text)
    if text[-1] in ".,;，；" and op.name != "regex" and len(text) > 1:
        raise Fault(f"the value ends in `{text[-1]}`", f'remove it, or write "{text}" if it is part of the value')
    if op.name in ("matches", "schema"):
        return text, False  # it names a file, which may well be called after a variable
    if "." in text and text.partition(".")[0] in ROOTS:
        fix = f'write {{{{ {text.removeprefix("vars.")} }}}} for its value, or "{text}" for the text'
        raise Fault(f"the value `{text}` is a path, but a bare word is text", fix)
    return text, "{{" not in text


def _check(path: Path, op: Op, value: Any, where: Where, **flags: bool) -> Check:
    """Make a check, with the `flags` that Check has, and prepare its value now if that has no template."""
    if op.accepts is None:
        if value is not MISSING and value is not None and value is not True:
            raise Fault(f"`{op.name}` takes no value", "remove it; for the opposite, there is another op")
        return Check(path, op, None, where, path.uses, Expected(None, None), **flags)
    if value is MISSING:
        raise Fault(f"`{op.name}` needs a value", "add one; to compare with null, write null")
    if op.name == "not_in" and value == []:
        raise Fault("nothing is in an empty list, so the check would prove nothing", "give the values to rule out")
    value = compiled(value, where)
    constant = None if is_dynamic(value) else Expected(value, op.accepts(value, where.source))
    return Check(path, op, value, where, path.uses | names_in(value), constant, **flags)


def _line(text: str, where: Where, vocabulary: Vocabulary, depth: int = 0) -> Check:
    """Read PATH OP VALUE. Keys may be Chinese too, so an operator is cut out of one only if nothing else works."""
    try:
        return _check_on(_path_at(text, where, vocabulary, depth), text, where, vocabulary)
    except Fault as fault:
        closest = fault
    for found in itertools.islice(_FUSED_OPERATOR.finditer(text), 20):
        if not found["operator"]:
            continue
        try:
            path = _whole_path(text[: found.start()], where, vocabulary, depth)
        except Fault:
            continue
        try:
            check = _check_on(path, text, where, vocabulary)
        except Fault as fault:
            closest = fault
            continue
        if check.op.name == "not_exists" and _SWALLOWED_WORD.search(path.text):
            raise Fault(
                "it is not clear where the path ends", "put a space after the path, and write 不存在 or 不应存在"
            )
        return check
    raise closest


def _check_on(path: Path, text: str, where: Where, vocabulary: Vocabulary) -> Check:
    """Read the operator and the value that follow the path in the text."""
    if not (match := _OPERATOR.match(text, len(path.text))):
        raise Fault(f"the check has no operator after `{path.text}`", _FORM)
    operator, rest = match[1] or match[2], text[match.end() :]
    op = op_named(operator, vocabulary.ops)
    value, word = _value(rest, op, where) if rest else (MISSING, False)
    if word and not operator.isascii() and re.search("^非?空$|[，。；：、（）]|[且或]", rest):
        # Chinese has no spaces by which to tell a value from the rest of a sentence.
        raise Fault(
            "the value reads as part of a sentence", f'if it is the value, write "{rest}"; a line holds one check'
        )
    return _check(path, op, value, where, word=word)


class Checks:
    """Reads paths and checks. Suites repeat the same few, so those without templates are parsed once a file."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._paths: dict[str, Path] = {}
        self._lines: dict[str, Check] = {}

    def path(self, text: Any, where: Where) -> Path:
        if not isinstance(text, str):
            raise Fault(f"a path is text, not {a_type(text)}", "write one such as response.body_json.id")
        if (path := self._paths.get(text)) is None:
            path = _whole_path(text, where, self.vocabulary, 0)
            if "{{" not in text and "[?" not in text:
                self._paths[text] = path
        return path

    def line(self, text: str, where: Where) -> Check:
        if (seen := self._lines.get(text)) is not None:
            return Check(seen.path, seen.op, seen.value, where, seen.uses, seen.constant, word=seen.word)
        check = _line(text.strip(), where, self.vocabulary)
        if "{{" not in text and "[?" not in text:
            self._lines[text] = check
        return check

    def check(self, data: Any, where: Where) -> Check:
        if isinstance(data, str):
            return self.line(data, where)
        if not isinstance(data, dict):
            raise Fault(f"an assert can't be {a_type(data)}", f"{_FORM}, or {{path: ..., op: ..., value: ...}}")
        known = ("path", "op", "value", "each", "any_order")
        for key in map(str, data):
            if key.partition(".")[0] in ROOTS and key not in known:
                raise Fault("YAML read this check as a mapping", f"put a check that holds `: ` in quotes; {_FORM}")
            if key not in known:
                raise Fault(f"an assert has no key `{key}`", suggest(key, known))
        if "path" not in data:
            raise Fault("the assert has no `path`")
        for key in ("each", "any_order"):
            if not isinstance(data.get(key, False), bool):
                raise Fault(f"`{key}` must be true or false, not {a_type(data[key])}")
        op = op_named(data.get("op", "eq"), self.vocabulary.ops)
        if any_order := data.get("any_order", False):
            if op.in_any_order is None:
                raise Fault(f"`any_order` means nothing to `{op.name}`", "it goes with eq, subset and matches")
            op = op.in_any_order
        path, value = self.path(data["path"], where), data.get("value", MISSING)
        return _check(path, op, value, where, each=data.get("each", False), any_order=any_order)
