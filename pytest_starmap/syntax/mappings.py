"""The mappings inside a step: request fields, security fields and variables."""

from __future__ import annotations

from typing import Any

from ..checks.evaluation import Condition
from ..errors import Fault, Where, suggest
from ..model import Fields, Setting, Variable
from ..templates.scope import BUILT_IN
from ..templates.template import Template
from ..values import coerce
from .keys import STEP_KEYS
from .located import compiled, place
from .parsing import Parsing


def variable_name(name: Any) -> str:
    """Return the name, if a variable may have it."""
    if not isinstance(name, str) or not name.strip():
        raise Fault("a variable needs a name")
    if name in BUILT_IN:
        raise Fault(f"`{name}` is a built-in variable", "choose another name")
    return name


def read_variables(key: str, data: Any, where: Where, parsing: Parsing) -> tuple[Variable, ...]:
    variables = []
    for name, value in coerce.mapping("template_vars", data).items():
        at = place(data, name, where)
        parsing.attempt(at, variable_name, name)
        variables.append(Variable(name, parsing.attempt(at, compiled, value, at), at))
    return tuple(variables)


def read_service(key: str, name: Any, where: Where, parsing: Parsing) -> Setting:
    """Read the name of one of the env's services, which may be a template."""
    if not isinstance(name, str) or not name.strip():
        raise Fault("`service` takes the name of one of the env's `services`", "write `service: admin`")
    return Setting(compiled(name, where), where)


def unknown_field(name: str, known: Any, owner: str = "a request") -> Fault:
    fix = f"`{name}` is a step key: put it beside `request`" if name in STEP_KEYS else suggest(name, sorted(known))
    return Fault(f"{owner} has no field `{name}`", fix)


def read_fields(key: str, data: Any, where: Where, parsing: Parsing) -> Fields:
    """Read the mapping under `key`, with its templates compiled."""
    fields = {}
    for name, value in coerce.mapping(key, data).items():
        at = place(data, name, where)
        if key == "request" and name not in parsing.vocabulary.all_fields:
            parsing.faults.append(unknown_field(str(name), parsing.vocabulary.all_fields).at(at))
        fields[str(name)] = parsing.attempt(at, _field, name, value, at, parsing)
    return Fields(fields, getattr(data, "lines", {}), where)


def _field(name: str, value: Any, where: Where, parsing: Parsing) -> Any:
    if name == "url" and isinstance(value, str):
        if value.startswith("<http"):
            fix = "remove them, and put the step in a yaml fence, which Markdown formatters leave alone"
            raise Fault("the URL stands between `<` and `>`", fix)
        return Template(value, where, is_url=True) if "{{" in value else value
    if name == "until" and isinstance(value, str):
        return Condition(parsing.checks.line(value, where), value)
    return compiled(value, where)


def read_security(key: str, data: Any, where: Where, parsing: Parsing) -> Fields:
    from ..crypto import operation_for

    fields = read_fields(key, data, where, parsing)
    if not isinstance(kind := fields.data.get("kind"), Template):
        operation_for(kind, fields.data)
    if "output" in data:
        parsing.aliases.add(variable_name(fields.data["output"]))
    return fields
