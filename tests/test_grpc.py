"""gRPC, against servers on grpcio."""

import ast
import queue
import time
from pathlib import Path

import grpc
import h2.config
import h2.connection
import h2.events
import pytest
from daemons import free_port
from demo.stock import PROTO as STOCK_PROTO
from demo.stock import grpc_server, load_types
from harness import tasks

import pytest_starmap

PROTOS = Path(__file__).parent / "protos"
PROTO = str(PROTOS / "lab/v1/lab.proto")
DEFAULTS = {"user_name": "", "n": 0, "flag": False, "mood": "CALM", "tags": [], "blob": "", "fail": "", "wait": 0.0}


class Service:
    def __init__(self):
        self.calls, self.news = [], queue.Queue()

    def obey(self, note, context):
        time.sleep(note.wait)
        if note.fail:
            context.abort(grpc.StatusCode[note.fail], "as you wish: 世")

    def Echo(self, note, context):
        self.calls.append((dict(context.invocation_metadata()), context.time_remaining(), context.peer()))
        context.send_initial_metadata([("x-first", "1"), ("x-first", "2")])
        context.set_trailing_metadata([("x-last-bin", b"\x00\xff")])
        self.obey(note, context)
        if note.user_name == "publish":
            self.news.put(note.n)
        return {field.name: value for field, value in note.ListFields()}

    def Count(self, note, context):
        yield from ({"n": n} for n in range(note.n))
        self.obey(note, context)
        if note.flag:
            yield {"n": self.news.get(timeout=10)}

    def Sum(self, notes, context):
        if "x-deny" in dict(context.invocation_metadata()):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "no")
        return {"n": sum(note.n for note in notes)}

    def Chat(self, notes, context):
        for note in notes:
            self.obey(note, context)
            yield {"user_name": f"re: {note.user_name}"}
            if note.flag:
                yield {"n": self.news.get(timeout=10)}


@pytest.fixture(scope="module")
def described():
    return load_types(PROTOS, "lab/v1/lab.proto", "lab/common/gift.proto").FindServiceByName("lab.v1.Lab")


@pytest.fixture(scope="module")
def server(described):
    service = Service()
    with grpc_server(described, service) as port:
        service.to = lambda method, **fields: {
            "url": f"grpc://127.0.0.1:{port}",
            "rpc": f"lab.v1.Lab/{method}",
            **fields,
        }
        yield service


def numbers(response):
    return [message["n"] for message in response["messages_json"]]


@pytest.mark.parametrize("types", [{}, {"proto": PROTO}], ids=["reflection", "proto"])
def test_json_has_the_protos_names_and_the_defaults(starmap, server, types):
    assert starmap.request(server.to("Echo", **types))["response"]["body_json"] == DEFAULTS
    note = {
        "user_name": "世",
        "mood": "GLAD",
        "blob": "AP8=",
        "price": {"cents": "9007199254740993"},
        "at": "2027-01-04T10:00:00Z",
        "extra": {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "3s"},
    }
    response = starmap.request(server.to("Echo", json=note, **types))["response"]
    assert (response["code"], response["body_json"]) == ("OK", DEFAULTS | note)


def test_metadata_and_the_deadline_travel_and_calls_share_a_connection(starmap, server):
    server.calls.clear()
    request = server.to("Echo", headers={"Authorization": "Bearer abc", "x-id-bin": "AP8"}, timeout=7)
    starmap.request(request, asserts=['response.headers.X-First == "1, 2"', "response.trailers.x-last-bin == AP8="])
    starmap.batch([{"request": request}] * 5, concurrency=5)
    metadata, seconds_left, _ = server.calls[0]
    assert (metadata["authorization"], metadata["x-id-bin"]) == ("Bearer abc", b"\x00\xff")
    assert 0 < seconds_left < 7.2
    assert len({peer for _, _, peer in server.calls}) == 1


@pytest.mark.parametrize("code", ["NOT_FOUND", "UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED"])
@pytest.mark.parametrize("method", ["Echo", "Count", "Chat"])
def test_a_code_from_the_server_is_a_refusal_that_can_be_expected(starmap, refused, server, method, code):
    request = server.to(method, json={"fail": code})
    assert f"the server answered {code} as you wish: 世" in refused(request)
    assert starmap.request(request, asserts=[f"response.code == {code}"])["response"]["message"] == "as you wish: 世"


def test_what_the_library_makes_up_is_never_a_code(starmap, refused, server, speak):
    dead = server.to("Echo", url=f"grpc://127.0.0.1:{free_port()}", proto=PROTO)
    assert "connect error" in refused(dead, asserts=["response.code == UNAVAILABLE"])
    web = server.to("Echo", url=f"grpc://127.0.0.1:{speak(None, b'HTTP/1.1 400 Bad Request' + bytes([13, 10]) * 2)}")
    assert "does not speak gRPC" in refused(web, asserts=["response.code == UNAVAILABLE"])
    starmap.request(server.to("Echo", json={"wait": 1}, timeout=0.3), asserts=["error.type == timeout"])
    starmap.request(
        server.to("Echo", json={"user_name": "x" * 9000}, max_bytes=100, proto=PROTO), asserts=["error.type == limit"]
    )
    starmap.request(server.to("Count", json={"n": 900}, max_bytes=100, proto=PROTO), asserts=["error.type == limit"])


@pytest.mark.parametrize("way", ["hangs up", "resets", "404", "no status"])
def test_a_call_that_breaks_off_has_no_code(starmap, background, way):
    async def session(reader, writer):
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        connection.initiate_connection()
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if not isinstance(event, h2.events.StreamEnded):
                    continue
                if way == "hangs up":
                    return
                if way == "resets":
                    connection.reset_stream(event.stream_id, 2)
                elif way == "404":
                    connection.send_headers(event.stream_id, [(":status", "404")], end_stream=True)
                else:
                    connection.send_headers(event.stream_id, [(":status", "200"), ("content-type", "application/grpc")])
                    connection.send_data(event.stream_id, bytes(5), end_stream=True)
            writer.write(connection.data_to_send())

    request = {"url": f"grpc://127.0.0.1:{background.serve(session)}", "rpc": "lab.v1.Lab/Echo", "proto": PROTO}
    assert "code" not in starmap.request(request, asserts=["error.type == protocol"])["response"]


def test_the_type_inside_an_any_is_fetched(starmap, server):
    gift = {"@type": "type.googleapis.com/lab.common.Gift", "wish": "tea"}
    assert starmap.request(server.to("Echo", json={"extra": gift}))["response"]["body_json"]["extra"] == gift


def test_a_guard_on_reflection_is_not_taken_for_one_on_the_method(starmap, refused, described):
    class Guard(grpc.ServerInterceptor):
        def intercept_service(self, go_on, call):
            if "reflection" in call.method and "authorization" not in dict(call.invocation_metadata):
                return grpc.stream_stream_rpc_method_handler(
                    lambda _, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "who?")
                )
            return go_on(call)

    with grpc_server(described, Service(), interceptors=[Guard()]) as port:
        request = {"url": f"grpc://127.0.0.1:{port}", "rpc": "lab.v1.Lab/Echo"}
        assert "the method was not called" in refused(request, asserts=["response.code == UNAUTHENTICATED"])
        assert starmap.request({**request, "headers": {"authorization": "a"}})["ok"]


def test_a_small_max_bytes_does_not_bind_reflection(starmap, server):
    assert starmap.request(server.to("Echo", max_bytes=50))["ok"]


def test_a_servers_stream(starmap, refused, server):
    def count(**fields):
        response = starmap.request(server.to("Count", json={"n": 3}, **fields))["response"]
        return numbers(response), response["ended"], response["code"]

    assert count() == ([0, 1, 2], "closed", "OK")
    assert count(max_messages=2) == ([0, 1], "max", None)
    assert count(until="message_json.n == 1") == ([0, 1], "until", None)
    assert "closed before `until`" in refused(server.to("Count", json={"n": 3}, until="message_json.n == 9"))
    idle = starmap.request(server.to("Count", json={"wait": 1}, idle_timeout=0.1))["response"]
    assert (idle["messages_json"], idle["ended"]) == ([], "idle")
    broken = server.to("Count", json={"n": 2, "fail": "ABORTED"}, until="message_json.n == 9")
    assert numbers(starmap.request(broken, asserts=["response.code == ABORTED"])["response"]) == [0, 1]


def test_a_clients_stream(starmap, server):
    for fields, total in (({"sends": [{"json": {"n": 2}}, {"json": {"n": 5}}]}, 7), ({"json": {"n": 2}}, 2), ({}, 0)):
        assert starmap.request(server.to("Sum", **fields))["response"]["body_json"]["n"] == total


def test_a_refusal_that_crosses_our_writes_keeps_its_code(starmap, server):
    """This also fails if grpcio drops the private method that call.py writes with."""
    request = server.to("Sum", sends=[{"json": {"n": 1}}] * 10, headers={"x-deny": "1"})
    starmap.batch([{"request": request}] * 40, asserts=["response.code == PERMISSION_DENIED"])


def test_a_stream_both_ways(starmap, refused, server):
    sends = [{"json": {"user_name": "a"}}, {"expect": '"re: a"'}, {"json": {"user_name": "b"}}]
    response = starmap.request(server.to("Chat", sends=sends))["response"]
    assert ([note["user_name"] for note in response["messages_json"]], response["code"]) == (["re: a", "re: b"], "OK")
    assert "`expect` " in refused(server.to("Chat", sends=[sends[0], {"expect": "never"}], timeout=0.3))


@pytest.mark.parametrize("method", ["Count", "Chat"])
def test_during_causes_a_message(starmap, server, method):
    publish = {"request": server.to("Echo", json={"user_name": "publish", "n": 42})}
    result = starmap.request(server.to(method, json={"flag": True}, until="message_json.n == 42"), during=[publish])
    assert result["response"]["ended"] == "until"


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"rpc": "Echo"}, "package.Service/Method"),
        ({"rpc": "Lab/Echo"}, "did you mean `lab.v1.Lab`?"),
        ({"rpc": "lab.v1.Lap/Echo", "proto": PROTO}, "did you mean `lab.v1.Lab`?"),
        ({"rpc": "lab.v1.Lab/Ecko"}, "has no method `Ecko`"),
        ({"json": {"user_nam": "a"}}, 'no field named "user_nam"'),
        ({"json": {"n": "many"}}, "is not a lab.v1.Note"),
        ({"json": {"mood": "SAD"}}, "Invalid enum value SAD"),
        ({"json": {"blob": "not base64!"}}, "Invalid base64"),
        ({"json": {"blob": "hello world!"}}, "`blob` holds bytes, which are written as Base64"),
        ({"json": {"blob": b"\xff\x00"}}, "`blob` holds bytes, which are written as Base64"),
        ({"json": [1]}, "a mapping of its fields"),
        ({"json": {"extra": {"@type": "x/no.Such"}}}, "no.Such, which is not known"),
        ({"sends": [{"json": {}}, {"json": {}}]}, "takes one message, not 2"),
        ({"sends": ["text"]}, "an entry of `sends` is {json"),
        ({"max_messages": 2}, "`max_messages` has no stream"),
        ({"rpc": "lab.v1.Lab/Count", "until": "n == 1"}, "has no field `n`"),
        ({"headers": {"x-a": "世"}}, "not printable ASCII"),
        ({"headers": {"x-a-bin": "!"}}, "must be Base64"),
        ({"headers": {"grpc-timeout": "1S"}}, "gRPC sets grpc-timeout itself"),
        ({"proto": "absent.proto"}, "can't read"),
        ({"url": "grpc://127.0.0.1"}, "has no port"),
        ({"url": "grpcs://127.0.0.1:1", "verify": "absent.pem"}, "can't be used"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_called(refused, server, fields, told):
    server.calls.clear()
    assert told in refused(server.to("Echo") | fields)
    assert server.calls == []


def test_without_reflection_the_error_asks_for_the_proto(starmap, refused, described):
    with grpc_server(described, Service(), reflects=False) as port:
        request = {"url": f"grpc://127.0.0.1:{port}", "rpc": "lab.v1.Lab/Echo"}
        assert "give the service's .proto file" in refused(request, asserts=["response.code == UNIMPLEMENTED"])
        assert starmap.request({**request, "proto": PROTO})["ok"]


def test_a_server_that_comes_back_is_reached_at_once(starmap, described):
    with grpc_server(described, Service()) as port:
        request = {"url": f"grpc://127.0.0.1:{port}", "rpc": "lab.v1.Lab/Echo"}
        starmap.request(request)
    starmap.request(request, asserts=['error.type in ["connect", "protocol"]'])
    with grpc_server(described, Service(), port=port):
        assert starmap.request(request)["ok"]


def test_tls(starmap, refused, described, authority, tmp_path):
    def serve(name, **mutual):
        pem = authority.ca.issue_cert(name).private_key_and_cert_chain_pem.bytes()
        return grpc_server(described, Service(), grpc.ssl_server_credentials([(pem, pem)], **mutual))

    authority.ca.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(cert := tmp_path / "client.pem")
    trust = {"rpc": "lab.v1.Lab/Echo", "verify": str(authority.ca_file)}
    with serve("localhost") as port:
        assert starmap.request({**trust, "url": f"grpcs://localhost:{port}"})["ok"]
        starmap.request({**trust, "url": f"grpcs://localhost:{port}", "verify": True}, asserts=["error.type == tls"])
        starmap.request({**trust, "url": f"grpcs://127.0.0.1:{port}"}, asserts=["error.type == tls"])
        assert starmap.request({**trust, "url": f"grpcs://127.0.0.1:{port}", "verify": False})["ok"]
        assert "write grpcs://" in refused({"rpc": "lab.v1.Lab/Echo", "url": f"grpc://127.0.0.1:{port}"})
    with serve("127.0.0.1", root_certificates=authority.ca.cert_pem.bytes(), require_client_auth=True) as port:
        assert starmap.request({**trust, "url": f"grpcs://127.0.0.1:{port}", "cert": str(cert)})["ok"]
        assert "`cert`" in refused({**trust, "url": f"grpcs://127.0.0.1:{port}"})


def test_a_failure_shows_the_call_and_a_masked_grpcurl_line(run, demo_env):
    step = 'request: {rpc: demo.Stock/Get, headers: {authorization: Bearer s3cret-t0ken}, json: {product: "it\'s"}}'
    address = demo_env["grpc"]["url"].removeprefix("grpc://")
    result = run(step).fails(
        'code: "NOT_FOUND"', "grpcurl -plaintext", f"""-d '{{"product": "it'"'"'s"}}' {address} demo.Stock/Get"""
    )
    assert "s3cret" not in result.out


def test_a_dry_run_checks_the_message_against_the_proto(run):
    def step(message):
        return f"request: {{url: 'grpc://127.0.0.1:1', rpc: demo.Stock/Get, proto: stock.proto, json: {message}}}"

    later = (
        "request: {url: /a}\nextract: {id: response.body_json.id}\n\n```yaml\n"
        + step("{product: '{{ id }}'}")
        + "\n```"
    )
    files = {
        "stock.proto": STOCK_PROTO.read_text(),
        "bad.proto": 'syntax = "proto3";\nmessage {',
        "a.star.md": tasks(good=later, typo=step("{produce: a}"), bad=step("{}").replace("stock.proto", "bad.proto")),
    }
    result = run(files, "--starmap-validate").fails('no field named "produce"', "bad.proto:2:9")
    assert result.verdicts["good"] == "VALID"


def test_without_the_extra_the_error_says_what_to_install(run):
    conftest = "import sys\nsys.modules['grpc'] = None"
    run("request: {rpc: demo.Stock/Get}", conftest=conftest, process=True).fails("pip install 'pytest-starmap[grpc]'")


def test_the_package_uses_only_exported_names():
    for path in (Path(pytest_starmap.__file__).parent / "protocols/grpc").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.level > 1 or node.module.startswith("pytest_starmap")):
                assert node.module == "pytest_starmap"
                assert {name.name for name in node.names} <= set(pytest_starmap.__all__)
