"""The same work, written as starmaps, as Tavern tests and by hand. Each function gives {file name: text}."""

TASK = """# name: user_{n}
```yaml
request:
  url: /users/{n}
  params: {{team: "{{{{ env.team }}}}"}}
extract:
  user_id: response.body_json.id
asserts:
  - {{path: response.status, op: eq, value: 200}}
  - response.body_json.ok == true
  - response.body_json.name == {name}
```
"""
TAVERN = """test_name: user_{n}
stages:
  - name: get
    request:
      url: "{{tavern.env_vars.URL}}/users/{n}"
      params: {{team: "{{tavern.env_vars.TEAM}}"}}
    response:
      status_code: 200
      strict: [json:off]
      json: {{ok: true, name: {name}}}
      save:
        json: {{user_id: id}}
"""
BY_HAND = """
def test_user_{n}(client, saved):
    response = client.get("/users/{n}", params={{"team": saved["team"]}})
    body = response.json()
    saved["user_id"] = body["id"]
    assert response.status_code == 200
    assert body["ok"] is True
    assert body["name"] == "{name}"
"""
CONFTEST = """
import os, httpx, pytest

@pytest.fixture(scope="session")
def client():
    with httpx.Client(base_url=os.environ["URL"]) as client:
        yield client

@pytest.fixture(scope="session")
def saved():
    return {"team": os.environ["TEAM"]}
"""


def _files(pattern, text, separator, count, name, per_file=50):
    starts = range(0, count, per_file)
    return {
        pattern % start: separator.join(text.format(n=n, name=name) for n in range(start, min(start + per_file, count)))
        for start in starts
    }


def tasks(count, name="Ada", per_file=50):
    return _files("users_%05d.star.md", TASK, "---\n\n", count, name, per_file)


def tavern_tests(count, per_file=50):
    return _files("test_users_%05d.tavern.yaml", TAVERN, "---\n", count, "Ada", per_file)


def python_tests(count, name="Ada", per_file=50):
    return {"conftest.py": CONFTEST, **_files("test_users_%05d.py", BY_HAND, "\n", count, name, per_file)}


def starmap(step):
    return {"work.star.md": f"```yaml\n{step}\n```\n"}


def script(body):
    """A hand-written client as one pytest test."""
    indented = "".join(f"    {line}\n" for line in body.strip().split("\n"))
    return {
        "test_work.py": "import asyncio, json, os\nURL, ENV = os.environ['URL'], json.loads(os.environ['ENV'])\n"
        f"async def work():\n{indented}\ndef test_work():\n    asyncio.run(work())\n"
    }


def batch(count, concurrency=50):
    items = "".join(f"  - request: {{url: /users/{n}}}\n" for n in range(count))
    return starmap(
        f"concurrency: {concurrency}\nitems:\n{items}asserts:\n  - response.status == 200\n  - response.body_json.ok == true"
    )


def gather(count):
    return script(f"""
import httpx
gate = asyncio.Semaphore(50)
async with httpx.AsyncClient(base_url=URL) as client:
    async def one(n):
        async with gate:
            response = await client.get(f"/users/{{n}}")
        assert response.status_code == 200 and response.json()["ok"] is True
    await asyncio.gather(*map(one, range({count})))
""")


def events(count):
    return starmap(
        f"kind: sse\nrequest: {{url: /files/{count}.sse}}\nasserts:\n  - response.events|len == {count}\n  - response.events.*.data_json.n|max == {count - 1}"
    )


def events_by_hand(count):
    return script(f"""
import httpx, httpx_sse
async with httpx.AsyncClient() as client, httpx_sse.aconnect_sse(client, "GET", URL + "/files/{count}.sse") as source:
    events = [event async for event in source.aiter_sse()]
assert len(events) == {count} and max(event.json()["n"] for event in events) == {count - 1}
""")


def messages(count):
    return starmap(
        f"request:\n  url: '{{{{ env.flood }}}}'\n  sends: ['{count}']\n  until: message_json.n == {count - 1}\nasserts: [response.messages|len == {count}]"
    )


def messages_by_hand(count):
    return script(f"""
from websockets.asyncio.client import connect
messages = []
async with connect(ENV["flood"]) as socket:
    await socket.send("{count}")
    async for message in socket:
        messages.append(message)
        if json.loads(message)["n"] == {count - 1}:
            break
assert len(messages) == {count}
""")


def body(megabytes):
    return starmap(
        f'request: {{url: /files/{megabytes}.json}}\nasserts:\n  - response.body_json.rows[?n == 777].name == ["row 777"]'
    )


def body_by_hand(megabytes):
    return script(f"""
import httpx
async with httpx.AsyncClient() as client:
    rows = (await client.get(URL + "/files/{megabytes}.json")).json()["rows"]
assert [row["name"] for row in rows if row["n"] == 777] == ["row 777"]
""")


def _each(count, request, check):
    return starmap(f"foreach: '{{{{ range({count}) }}}}'\nrequest: {request}\nasserts: [{check}]")


def mails(count):
    return _each(
        count,
        "{from_addr: a@example.com, to_addrs: b@example.com, subject: 'n {{ item }}', body_text: hi, tls: false}",
        "response.code == 250",
    )


def mails_by_hand(count):
    return script(f"""
import aiosmtplib
from email.message import EmailMessage
smtp = ENV["smtp"]
for n in range({count}):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.com", "b@example.com", f"n {{n}}"
    message.set_content("hi")
    refused, _ = await aiosmtplib.send(message, hostname=smtp["host"], port=smtp["port"], username=smtp["username"],
                                       password=smtp["password"], start_tls=False, local_hostname="localhost")
    assert not refused
""")


def mailbox(count):
    return starmap(
        f"request: {{action: fetch, mailbox: Archive, limit: {count}, tls: false}}\nasserts: [response.parsed_messages.*.subject|unique|len == {count}]"
    )


def mailbox_by_hand(count):
    return script(f"""
import email, email.policy
from aioimaplib import IMAP4
imap = ENV["imap"]
client = IMAP4(imap["host"], imap["port"])
await client.wait_hello_from_server()
await client.login(imap["username"], imap["password"])
await client.select("Archive")
uids = (await client.uid_search("ALL")).lines[0].decode().split()[-{count}:]
lines = (await client.uid("fetch", ",".join(uids), "(BODY.PEEK[])")).lines
raw = [line for line in lines if isinstance(line, bytearray)]
assert len({{email.message_from_bytes(one, policy=email.policy.default)["Subject"] for one in raw}}) == {count}
""")


def uploads(count):
    return _each(
        count, "{action: upload_text, path: 'f{{ item }}.txt', body_text: hi, tls: false}", "response.code == 226"
    )


def uploads_by_hand(count):
    return script(f"""
import aioftp
ftp = ENV["ftp"]
for n in range({count}):
    async with aioftp.Client.context(ftp["host"], ftp["port"], ftp["username"], ftp["password"]) as client:
        async with client.upload_stream(f"f{{n}}.txt") as stream:
            await stream.write(b"hi")
""")


def lines(count):
    return _each(
        count,
        "{url: 'tcp://127.0.0.1:{{ env.tcp.port }}', body_text: \"GET a\\n\", read_until: NONE}",
        "response.ended == until",
    )


def lines_by_hand(count):
    return script(f"""
for n in range({count}):
    reader, writer = await asyncio.open_connection("127.0.0.1", ENV["tcp"]["port"])
    writer.write(b"GET a\\n")
    assert await reader.readuntil(b"NONE")
    writer.close()
""")


def datagrams(count):
    return _each(count, "{url: 'udp://127.0.0.1:{{ env.udp.port }}', body_text: ping}", "response.body_text == ping")


def datagrams_by_hand(count):
    return script(f"""
loop = asyncio.get_running_loop()
class Client(asyncio.DatagramProtocol):
    def datagram_received(self, data, address):
        answer.set_result(data)
for n in range({count}):
    answer = loop.create_future()
    transport, _ = await loop.create_datagram_endpoint(Client, remote_addr=("127.0.0.1", ENV["udp"]["port"]))
    transport.sendto(b"ping")
    assert await answer == b"ping"
    transport.close()
""")


def table(count):
    return {"rows.csv": "id,name\n" + "".join(f"{n},Ada\n" for n in range(count))}


def rows(count):
    return {
        **table(count),
        "rows.star.md": "# cases: rows.csv\nrequest: {url: '/users/{{ id }}'}\nasserts: ['response.body_json.name == {{ name }}']\n",
    }


def rows_by_hand(count):
    test = """
import csv, pytest

@pytest.mark.parametrize("row", list(csv.DictReader(open("rows.csv"))), ids=lambda row: row["id"])
def test_row(client, row):
    assert client.get(f"/users/{row['id']}").raise_for_status().json()["name"] == row["name"]
"""
    return {**table(count), "conftest.py": CONFTEST, "test_rows.py": test}


def through_fixture(count):
    test = """
def test_user_{n}(starmap):
    request = {{"url": "/users/{n}", "params": {{"team": "{{{{ env.team }}}}"}}}}
    body = starmap.request(request, asserts=["response.status == 200"])["response"]["body_json"]
    assert body["ok"] is True
    assert body["name"] == "{name}"
"""
    return _files("test_users_%05d.py", test, "\n", count, "Ada")


def empty_tests(count):
    return {"test_empty.py": "".join(f"def test_{n}():\n    pass\n" for n in range(count))}
