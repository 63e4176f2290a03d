"""`starmap import openapi`."""

import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from importing import imported
from recorder import Recorder

DOCUMENT = """
openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: "URL/{version}"
    variables: {version: {default: v2}}
security: [{key: []}]
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
    admin: {type: http, scheme: basic}
  responses:
    Fine: {description: fine, content: {application/json: {schema: {required: [ok]}}, text/csv: {}}}
paths:
  /products:
    get:
      tags: [Product Catalog]
      operationId: listProducts
      summary: "response.status == 500 {{ x }}"
      parameters:
        - {name: limit, in: query, example: 5}
        - {name: cursor, in: query, schema: {type: string}}
        - {name: tags, in: query, explode: false, examples: {two: {value: [a, b]}}}
        - {name: price, in: query, style: deepObject, schema: {example: {max: 9}}}
        - {name: sort, in: query, required: true, schema: {enum: [name, price]}}
        - {name: x-api-key, in: header, required: true, description: "The scheme's own, listed again"}
        - {name: X-Day, in: header, required: true, schema: {type: string, format: date}}
      responses: {200: {$ref: "#/components/responses/Fine"}}
    post:
      tags: [Product Catalog]
      security: [{admin: []}]
      requestBody:
        content:
          application/xml: {}
          application/json: {schema: {$ref: "parts.yaml#/Product"}}
      responses: {200: {$ref: "#/components/responses/Fine"}}
  /products/{id}/photos/{name}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, minimum: 10, exclusiveMinimum: true}}
      - {name: name, in: path, required: true, example: a b/c}
    put:
      tags: [Product Catalog]
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {caption: {example: Tea}, photo: {type: string, format: binary}}}
      responses: {200: {$ref: "#/components/responses/Fine"}}
  /health:
    get:
      security: []
      responses: {200: {$ref: "#/components/responses/Fine"}}
  /logout:
    get:
      responses: {200: {$ref: "#/components/responses/Fine"}}
"""
PARTS = """
Product:
  allOf:
    - required: [id, name, parent]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, minLength: 9}
        parent: {oneOf: [{$ref: "#/Shelf"}]}
        note: {type: string}
    - properties: {price: {example: 4.50}, password: {example: hunter2}}
Shelf:
  required: [below]
  properties: {below: {type: array, items: {$ref: "#/Shelf"}}}
"""


def unskipped(result):
    for path in result.folder.glob("*.star.md"):
        path.write_text(re.sub(r"# skip: .*\n\n", "", path.read_text()))


def test_a_task_for_each_operation(run, background):
    recorder = Recorder(background)
    Path("parts.yaml").write_text(PARTS)
    result = imported("openapi", DOCUMENT.replace("URL", recorder.url), name="api.yaml")
    assert {path.name for path in result.folder.iterdir()} == {"product_catalog.star.md", "default.star.md", "env.yaml"}
    assert result.env["http"] == {"openapi": "../api.yaml", "headers": {"X-Api-Key": "{{ env.api_key }}"}}
    assert not re.search("hunter2|127.0.0.1", result.starmaps)
    assert run.again(*result.arguments, "--starmap-env", "api_key=k1").verdicts == {
        "get_health": "PASSED",
        "get_logout": "SKIPPED",
        "list_products": "PASSED",
        "post_products": "SKIPPED",
        "put_products_id_photos_name": "SKIPPED",
    }
    health, listing = recorder.take()
    assert (health.target, health.header("x-api-key")) == ("/v2/health", "")
    assert listing.target == "/v2/products?limit=5&tags=a%2Cb&price%5Bmax%5D=9&sort=name"
    assert [listing.header(name) for name in ("x-api-key", "x-day", "accept")] == [
        "k1",
        "2030-01-01",
        "application/json",
    ]

    unskipped(result)
    run.again(*result.arguments).passes()
    *_, created, photo = recorder.take()
    assert (created.header("authorization")[:6], created.header("x-api-key")) == ("Basic ", "")
    assert json.loads(created.body) == {
        "name": "examplexx",
        "parent": {"below": [{"below": [{"below": []}]}]},
        "price": 4.5,
        "password": "hunter2",
    }
    assert photo.target == "/v2/products/11/photos/a%20b%2Fc"
    assert [part[:2] for part in photo.content()] == [("caption", None), ("photo", "example.txt")]

    recorder.answer = lambda received: web.json_response({"wrong": 1})
    assert set(run.again(*result.arguments).verdicts.values()) == {"FAILED"}


def test_swagger_2_with_oauth2_and_no_host(run, background):
    recorder = Recorder(background, lambda received: web.json_response({"access_token": "t1", "token_type": "Bearer"}))
    fine = {"200": {"description": "fine", "schema": {}}}
    form = [
        {
            "name": "ids",
            "in": "formData",
            "required": True,
            "type": "array",
            "items": {"type": "integer"},
            "minItems": 2,
        }
    ]
    document = {
        "swagger": "2.0",
        "basePath": "/api",
        "securityDefinitions": {"app": {"type": "oauth2", "flow": "application", "tokenUrl": "/api/token"}},
        "security": [{"app": ["read"]}],
        "paths": {
            "/form": {"post": {"parameters": form, "responses": fine}},
            "/json": {
                "post": {"parameters": [{"in": "body", "name": "b", "schema": {"example": [1]}}], "responses": fine}
            },
            "/broken": {"get": {"parameters": [{"$ref": "#/parameters/gone"}], "responses": fine}},
        },
    }
    result = imported("openapi", json.dumps(document))
    assert (
        "names no host" in result.out and "client_id, client_secret" in result.out and "1 todo in 1 task" in result.out
    )
    assert "#/parameters/gone" in result.starmaps
    starmap = result.folder / "default.star.md"
    starmap.write_text(starmap.read_text().rpartition("\n---\n")[0])
    unskipped(result)
    run.again(*result.arguments, "--starmap-env", f"base_url={recorder.url}/api").passes()
    token, posted, as_json = recorder.take()
    assert token.target == "/api/token" and b"scope=read" in token.body
    assert (posted.body, as_json.body, as_json.header("authorization")) == (b"ids=1%2C1", b"[1]", "Bearer t1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("curl http://127.0.0.1/", "not an OpenAPI or Swagger document"),
        ('{"log": {"entries": []}}', "not an OpenAPI or Swagger document"),
        ("openapi: 3.1.0\npaths: {}", "describes no operation"),
        ("openapi: 3.1.0\npaths: [", "input.txt:2: invalid YAML"),
    ],
)
def test_a_file_that_is_no_api_document(run, text, message):
    imported("openapi", text).is_refused(message)
