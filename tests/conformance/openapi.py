"""Checks of REST exchanges and webhooks against GitHub's OpenAPI descriptions. Each yields its faults."""

import re
from functools import cache
from urllib.parse import unquote

import msgspec
from jsonschema_rs import Draft7Validator, Draft202012Validator

from tests.conformance import published

VERSION = "2022-11-28"  # the one that is described
# GitHub can answer these on any route, though its description lists them only on some.
GENERAL_STATUSES = {301, 304, 307, 400, 401, 403, 404, 422, 429, 500, 502, 503, 504}
# Git takes any text for an address, and GitHub's own for bots break the rules: x[bot]@users.noreply...
FORMATS = {"email": lambda text: True}


class Parts(msgspec.Struct):
    """We use a small share of a 13 MB description, so its parts stay undecoded until they are needed."""

    components: dict[str, dict[str, msgspec.Raw]]
    paths: dict[str, dict[str, msgspec.Raw]] = {}
    webhooks: dict[str, dict[str, msgspec.Raw]] = {}


class Description:
    def __init__(self, spec, validator):
        self.parts = msgspec.json.decode(published.read(spec), type=Parts)
        self._validator = validator
        self._components = {}
        self._compiled = {}

    def expand(self, node):
        """Plain JSON Schema: references are followed, and OpenAPI 3.0's `nullable` is spelled out."""
        if isinstance(node, msgspec.Raw):
            return self.expand(msgspec.json.decode(node))
        if isinstance(node, list):
            return [self.expand(item) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            expanded = self._component(reference)
        else:
            expanded = {key: self.expand(value) for key, value in node.items() if key != "examples"}
        return {"if": {"type": "null"}, "else": expanded} if node.get("nullable") is True else expanded

    def _component(self, reference):
        if reference not in self._components:
            *_, section, name = reference.split("/")
            self._components[reference] = self.expand(self.parts.components[section][name])
        return self._components[reference]

    def faults(self, what, schema, value):
        if id(schema) not in self._compiled:
            self._compiled[id(schema)] = (
                schema,
                self._validator(schema, formats=FORMATS, validate_formats=True),
            )
        for error in self._compiled[id(schema)][1].iter_errors(value):
            for cause in _causes(error):
                where = "".join(f".{key}" if isinstance(key, str) else "[]" for key in cause.instance_path)
                yield f"{what} ${where}: {cause.message[-200:]}"


def _causes(error):
    """Where no alternative fits, the faults of the one that fits best."""
    alternatives = [errors for errors in getattr(error.kind, "context", ()) if errors]
    if not alternatives or len(alternatives) < len(error.kind.context):
        return [error]
    nearest = min(alternatives, key=lambda errors: (-len(errors[0].instance_path), len(errors)))
    return [cause for inner in nearest for cause in _causes(inner)]


@cache
def rest():
    """With the three places corrected where GitHub contradicts its description."""
    description = Description(published.REST, Draft7Validator)
    schemas = description.parts.components["schemas"]
    # An installation's account is a user or an enterprise, as its examples show, and not both.
    schemas["installation"] = installation = msgspec.json.decode(schemas["installation"])
    account = installation["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    # The stated default of this URL is the empty string, which is no URL.
    schemas["deployment-status"] = status = msgspec.json.decode(schemas["deployment-status"])
    del status["properties"]["target_url"]["format"]
    # GitHub marks an abandoned run stale, as its webhook and GraphQL schemas both allow.
    schemas["check-run"] = run = msgspec.json.decode(schemas["check-run"])
    run["properties"]["conclusion"]["enum"].append("stale")
    return description


@cache
def hooks():
    return Description(published.WEBHOOKS, Draft202012Validator)


@cache
def _operation(method, template):
    return rest().expand(rest().parts.paths[template][method.lower()])


@cache
def _pattern(method, template):
    spans = {
        it["name"] for it in _operation(method, template).get("parameters", ()) if "x-multi-segment" in it
    }
    parts = re.split(r"\{([^}]+)\}", template)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = ["(.*)" if name in spans else "([^/]+)" for name in parts[1::2]]
    return re.compile("".join(parts))


@cache
def _templates(method):
    """Each with the fixed text that a path must hold to match it, the most specific first."""
    paths = [template for template, methods in rest().parts.paths.items() if method.lower() in methods]
    fixed = {template: re.split(r"\{[^}]+\}", template) for template in paths}
    return sorted(fixed.items(), key=lambda item: -len("".join(item[1])))


def find_route(method, path):
    """The published template that a percent-encoded path matches, and its parameters' values."""
    for template, fixed in _templates(method):
        is_near = path.startswith(fixed[0]) and all(part in path for part in fixed)
        if is_near and (match := _pattern(method, template).fullmatch(path)):
            names = re.findall(r"\{([^}]+)\}", template)
            return template, dict(zip(names, map(unquote, match.groups()), strict=True))
    return None, {}


def _typed(text, schema):
    """A URL's text as the value that it stands for."""
    if schema.get("type") == "integer" and re.fullmatch(r"-?\d+", text):
        return int(text)
    if schema.get("type") == "boolean":
        return {"true": True, "false": False}.get(text, text)
    return text


def request_faults(method, path, query, body, *, by_app=False):
    template, in_path = find_route(method, path)
    if not template:
        yield f"{method} {path}: GitHub has no such route"
        return
    operation, what = _operation(method, template), f"{method} {template}"
    if operation.get("deprecated"):
        yield f"{what}: deprecated"
    if by_app and not operation["x-github"]["enabledForGitHubApps"]:
        yield f"{what}: not open to GitHub Apps"

    parameters = {(it["in"], it["name"]): it for it in operation.get("parameters", ())}
    given = {("path", name): text for name, text in in_path.items()}
    given |= {("query", name): text for name, text in query.items()}
    for key in sorted(parameters.keys() | given.keys()):
        if key not in parameters:
            yield f"{what}: unknown parameter {key[1]}"
        elif key in given:
            schema = parameters[key]["schema"]
            yield from rest().faults(f"{what} parameter {key[1]}", schema, _typed(given[key], schema))
        elif parameters[key].get("required"):
            yield f"{what}: parameter {key[1]} is missing"

    if expected := operation.get("requestBody"):
        if body is not None or expected.get("required"):
            schema = expected["content"]["application/json"]["schema"]
            yield from rest().faults(f"{what} request", schema, body)
            # The description forbids few unknown keys, but GitHub would silently ignore a misspelt one.
            if isinstance(body, dict) and "properties" in schema:
                yield from (f"{what}: unknown key {key}" for key in body if key not in schema["properties"])
    elif body:
        yield f"{what}: takes no body"


def reply_faults(method, path, status, reply):
    """`reply` is decoded JSON, bytes for a raw media type, or None."""
    template, _ = find_route(method, path)
    if not template:
        if status != 404:
            yield f"{method} {path}: answered {status}, but GitHub has no such route"
        return
    what = f"{method} {template} {status}"
    response = _operation(method, template)["responses"].get(str(status))
    if response is None and status not in GENERAL_STATUSES:
        yield f"{what}: not a status of this route"
    elif content := (response or {}).get("content", {}).get("application/json"):
        if not isinstance(reply, bytes):
            yield from rest().faults(what, content["schema"], reply)
    elif status >= 400:
        error = rest().expand({"$ref": "#/components/schemas/basic-error"})
        yield from () if status >= 500 else rest().faults(what, error, reply)
    elif status < 300 and reply:
        yield f"{what}: has no body"


@cache
def _webhook(name):
    found = hooks().parts.webhooks.get(name)
    return found and hooks().expand(found["post"])


def webhook_faults(event, payload, headers=None):
    kind = ".".join(filter(None, [event, payload.get("action")]))
    operation = _webhook(re.sub("[._]", "-", kind))
    if not operation:
        yield f"webhook {kind}: GitHub has no such event"
        return
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    yield from hooks().faults(f"webhook {kind}", schema, payload)
    if headers is not None:
        sent = {name.lower() for name in headers}
        for header in operation["parameters"]:
            if header.get("required") and header["name"].lower() not in sent:
                yield f"webhook {kind}: header {header['name']} is missing"
