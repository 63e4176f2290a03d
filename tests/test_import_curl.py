"""`starmap import curl`. Real curl, run by real bash, shows what each command sends."""

import os
import subprocess
from pathlib import Path

import pytest
from aiohttp import web
from importing import imported
from recorder import CLIENTS_OWN, Recorder

COMMANDS = r"""
curl URL/plain
curl -sSL -XDELETE 'URL/items/7?force=true&tag=a&tag=b' -o /dev/null -w '%{http_code}'
curl 'URL/query?q=a+b&list=1,2&flag&x=%C6%FB&next=%2Fa%3Fb#fragment'
curl 'URL/query?a=1&b=2&a=3'
curl -g 'URL/query?ids[]=1&ids[]=2'
curl 'URL/pages/[08-10]/{tea,mate}'
curl 'URL/query?filter\[name\]=x'
curl -I URL/head
curl -X POST URL/empty
curl -d '' URL/empty
curl URL/form -d name=Ada -d 'city=S%C3%A3o+Paulo' --data-raw @literal=1
curl URL/form -d 'email=ada@example.com&password=p@ss word&n=1'
curl URL/form --data-urlencode 'note=a b&c=d/é' --data-urlencode '=x y' --data-urlencode file@lines.txt
curl -G URL/get -d a=1 --data-urlencode 'q=x&y'
curl -X GET URL/search -H 'Content-Type: application/json' -d '{"query": {"match_all": {}}}'
curl URL/untyped -d '{"a": 1}'
curl URL/json --json '{"no": "yes", "n": 1.10, "big": 2936.23380448434092597, "e": 1E3, "z": "007", "null": null}'
curl URL/json --json '{"a": 1, "a": 2}'
curl URL/json --json '{"a": ' --json '[{}, [], "", " x ", "a: b", "#c", "- d", "2027-01-02", "~", "<<"]}'
curl URL/json --json '{"<<": {"": 1}, "text": "a\n\n  b\t\n```\n---\n# name: x\n", "odd": "\u0000\u0085\u2028😀"}'
curl URL/json --json '{"lone": "\ud800"}'
curl URL/json --json null
curl -X PATCH URL/json -H 'content-type: application/merge-patch+json; charset=utf-8' -d '{"gone": null}'
curl URL/braces -H 'X-Note: {{ 7 * 7 }} {% x %} {{{' --json '{"{{key}}": "{{ env.password }}", "b": "}}{{"}'
curl URL/braces -H 'Content-Type: text/plain' -d "it's {{ '{{' }} \"quoted\" \\ \$HOME \`id\`"
curl URL/xml -H 'Content-Type: text/xml' --data-binary $'<a>\r\n\t<password>hunter2-xml</password> \n</a>\n'
curl URL/ansi -H 'Content-Type: text/plain' --data-raw $'it\'s \x41\101 \u0021 é \\n \q'
curl URL/words -d $'a\\' -d == -d a[\ b]\$ -d "$(echo "in (ner)")"
curl URL/bytes --data-binary $'\xff\xfe\x01'
curl URL/bytes --data-binary @<(echo AAEC/w== | base64 -d)
curl URL/gbk -H 'Content-Type: text/plain; charset=GBK' -d 茶
curl URL/file -d @lines.txt
curl URL/file --data-binary @lines.txt
curl URL/file --json @data.json
curl -T lines.txt URL/uploads/
curl URL/file -d "$(cat data.json)"
curl URL/file --data-binary @- < lines.txt
echo '{"piped": true}' | curl URL/stdin --json @- | cat
curl URL/stdin --data-binary @- <<< "here $WORD" -H 'X-After: 1'
curl URL/stdin --json @- <<EOF
{"word": "$WORD", "kept": "\$WORD"}
EOF
curl URL/stdin --data-binary @- <<'END' | cat
it's $WORD
END
curl URL/multipart -F name=Ada -F 'quoted="a;b \"c\""' --form-string 'raw=@x;type=y'
curl URL/multipart -F 'note=<lines.txt' -F file=@lines.txt -F 'other=@data.json;type=application/json;filename=b.json'
curl URL/multipart -F data=@data.json -F 'inline=text;filename=a.txt'
curl URL/multipart -F 'meta={"a": 1};type=application/json; charset=utf-8'
curl URL/headers -H 'X-Twice: 1' -H 'x-twice: 2' -H 'X-Empty;' -H 'Accept:' -H 'X-Tight:a:b' -H 'no colon'
curl URL/headers -e URL/from -r 0-99 -b 'a=1; theme=dark' -H 'Host: shop.test' -H 'Origin: URL'
curl URL/auth -u 'ada:pa:ss wörd'
curl URL/auth -u key_only_1234:
curl URL/auth --oauth2-bearer abc.def
curl URL/auth -u a:b -H 'Authorization: token 0123456789'
curl "URL/auth?api_key=a%2Bb%3D&x=1,2" -H "Authorization: Basic $(echo -n a:b | base64)"
curl URL/one URL/two -d both=1 --next URL/three
curl --url URL/long --request PUT --header 'A: 1' --data-ascii a=1 --max-time 2.5 --insecure --compressed
BASE=URL; export ID="4"
curl $BASE/users/$ID/posts/${ID}x -H "X-Word: ${WORD}-${UNSET:-fallback}" -u "$LOGIN"
curl "URL/variables/$WORD?w=$WORD" --json "{\"word\": \"$WORD\", \"count\": $COUNT}"
curl URL/variables -d a=@ --data-urlencode "text=$SPACED"
curl URL/variables --data-urlencode "text=$SPACED"
curl="curl -s"; OPTIONS="-X PUT"; NONE=
$curl $OPTIONS $NONE URL/split
OK=$(curl -s URL/login | jq -r '.data[0].token')
curl URL/next -H "Authorization: Bearer $OK"
curl URL/con\
tinued \
  -H 'A: 1' \
  -d '{
    "lines": 2
  }' # a comment
"""


def answer(received):
    response = web.json_response({"data": [{"token": "fresh"}]})
    if received.target == "/sign-in":
        response.set_cookie("sid", "from-the-server")
    return response


@pytest.fixture(scope="module")
def running_recorder(background):
    return Recorder(background, answer)


@pytest.fixture
def recorder(running_recorder):
    running_recorder.take()
    return running_recorder


def sent_by_the_import(run, recorder, text):
    result = imported("curl", text.replace("URL", recorder.url))
    assert "0 todos" in result.out, result.starmaps
    assert recorder.url not in result.starmaps
    run.again(*result.arguments).passes()
    return recorder.take()


def test_the_import_sends_what_curl_sends(run, recorder, monkeypatch):
    Path("lines.txt").write_bytes(b"a=1\r\nb=2 \n")
    Path("data.json").write_text('{"from": "a file"}\n')
    for name, value in {"WORD": "tea", "COUNT": "3", "SPACED": "a b&c", "LOGIN": "ada:a:b"}.items():
        monkeypatch.setenv(name, value)
    # jq may not be installed, and the answer is known.
    script = "jq() { cat > /dev/null; echo fresh; }\n" + COMMANDS.replace("URL", recorder.url)
    subprocess.run(["bash", "-e", "-c", script], check=True, capture_output=True, env=os.environ | {"CURL_HOME": "."})
    expected = [received.comparable() for received in recorder.take()]
    assert len(expected) > COMMANDS.count("curl ")
    ours = [received.comparable() for received in sent_by_the_import(run, recorder, COMMANDS)]
    differences = [f"ours: {mine}\ncurl: {curls}" for mine, curls in zip(ours, expected, strict=True) if mine != curls]
    assert not differences, "\n".join(differences)


PASTED = {
    "chrome": "curl 'URL/a?x=%2F&y=1' \\\n  -H 'content-type: application/json' \\\n  -H 'x-q: \"a\" & b' \\\n  --data-raw $'{\"n\":\\n1}' ;",
    "chrome for cmd": 'curl ^"URL/a?x=^%^2F^&y=1^" ^\n  -H ^"content-type: application/json^" ^\n  -H ^"x-q: ^\\^"a^\\^" ^& b^" ^\n  --data-raw ^"^{^\\^"n^\\^":^\n\n1^}^" &',
    "older chrome for cmd": 'curl "URL/a?x=^%^2F&y=1" -H "content-type: application/json" -H "x-q: ^\\^"a^\\^" ^& b" --data-binary "^{^\\^"n^\\^":1^}" --compressed',
    "a batch file": '@echo off\ncurl.exe "URL/a?x=%2F&y=1" ^\n -H "Content-Type: application/json" ^\n -H "X-Q: ""a"" & b" -d "{\\"n\\":%COUNT%}" > out.txt',
    "powershell": "PS C:\\work> curl.exe 'URL/a?x=%2F&y=1' `\n  -H 'Content-Type: application/json' `\n  -H 'X-Q: \"a\" & b' -d '{\"n\":1}'",
    "a terminal": "ada@box:~/work$ curl 'URL/a?x=%2F&y=1' \\\n> -H 'Content-Type: application/json' \\\n> -H 'X-Q: \"a\" & b' -d '{\"n\":1}'\n{\"it's\": \"output\"}\nada@box:~/work$",
    "markdown": "# Shop\n\ncurl is what you'll need.\n\n```console\n$ curl URL/a?x=%2F&y=1 \\ \n    -H 'Content-Type: application/json' \\ # the type\n\n    -H\xa0'X-Q: \"a\" & b'\n    -d '{\"n\":1}' | jq .\n```",
    "flattened": "# curl 'URL/a?x=%2F&y=1' \\ -H 'Content-Type: application/json' \\ -H 'X-Q: \"a\" & b' \\ -d '{\"n\":1}' \\",
    "in a sentence": "1. Send `curl URL/a?x=%2F&y=1 -H 'Content-Type: application/json' -H 'X-Q: \"a\" & b' -d '{\"n\":1}'` first.",
    "saved on windows": "\ufeffsudo curl 'URL/a?x=%2F&y=1' \\\r\n-H 'Content-Type: application/json' \\\r\n-H 'X-Q: \"a\" & b' -d '{\"n\":1}'\r\n",
}


@pytest.mark.parametrize("text", PASTED.values(), ids=PASTED)
def test_a_command_as_people_paste_it(run, recorder, monkeypatch, text):
    monkeypatch.setenv("COUNT", "1")
    (received,) = sent_by_the_import(run, recorder, text)
    assert (received.method, received.target, received.body) == ("POST", "/a?x=%2F&y=1", b'{"n":1}')
    assert (received.header("content-type"), received.header("x-q")) == ("application/json", '"a" & b')


def test_the_lines_of_a_failure_report(run, recorder, monkeypatch):
    requests = (
        "{url: '/a?b[]=1', auth: {bearer: masked-token-1}, json: {note: \"it's\\n\"}, method: PUT}",
        "{url: /b, body_hex: 00ff, headers: {Accept: null, X-Empty: ''}}",
        "{url: /c, form: {a: '@b'}, files: [{filename: a.bin, base64: AP8=}, {filename: 'b;.txt', text: 'x\"y'}]}",
        "{url: /d, method: POST, follow_redirects: true}",
    )
    text = "\n\n---\n\n".join(f"request: {request}\nresponse.status == 500" for request in requests)
    report = run(text, env={"base_url": recorder.url}).out
    expected = [received.comparable() for received in recorder.take()]
    monkeypatch.setenv("TOKEN", "masked-token-1")
    for received, original in zip(sent_by_the_import(run, recorder, report), expected, strict=True):
        assert received.comparable() == original


def test_a_stated_user_agent_and_a_signed_body_go_out_as_they_are(run, recorder):
    (received,) = sent_by_the_import(run, recorder, "curl URL -A probe/1 -H 'X-Signature: 1' --json '{\"a\":  1}'")
    assert "user-agent" in CLIENTS_OWN
    assert (received.header("user-agent"), received.body) == ("probe/1", b'{"a":  1}')


def test_an_unquoted_query_is_not_cut_short(run, recorder):
    (received,) = sent_by_the_import(run, recorder, "curl URL/a?x=%E4%B8%ADDED%20&flag&y=2")
    assert received.target == "/a?x=%E4%B8%ADDED%20&flag&y=2"


def test_a_cookie_file_becomes_a_need(run, recorder):
    sent = sent_by_the_import(run, recorder, "curl -c jar URL/sign-in\ncurl -b jar URL/with\ncurl URL/without")
    assert [received.header("cookie") for received in sent] == ["", "sid=from-the-server", ""]


def test_the_starmap_reads_as_if_written_by_hand(run):
    result = imported(
        "curl",
        """
        # Place an order
        curl -X POST 'https://api.example.com/v1/orders?dry_run=true' -H "Authorization: Bearer $API_TOKEN" \\
          -H 'Content-Type: application/json' -d '{"product": 1, "quantity": 2}'
        curl https://ada:s3cret@files.example.com/receipts/81723
        """,
        name="Shop API.sh",
    )
    assert (result.folder / "shop_api.star.md").read_text() == (
        "# name: place_an_order\n\n> Place an order\n\n"
        "```yaml\nrequest:\n  method: POST\n  url: /v1/orders\n  params: {dry_run: true}\n"
        '  auth: {bearer: "{{ env.api_token }}"}\n  json: {product: 1, quantity: 2}\n```\n\n---\n\n'
        "# name: get_receipts\n\n```yaml\nservice: files\n"
        'request: {url: /receipts/81723, auth: {basic: ["{{ env.username }}", "{{ env.password }}"]}}\n```\n'
    )
    assert result.env == {
        "base_url": "https://api.example.com",
        "services": {"files": {"base_url": "https://files.example.com"}},
        "api_token": "{{ getenv('API_TOKEN') }}",
        "username": "ada",
        "password": "s3cret",
    }


def test_what_is_not_carried_over_is_named_and_does_not_pass(run, recorder):
    commands = {
        "curl URL/a --resolve a.test:80:127.0.0.1": "--resolve",
        "curl URL/b --ntlm -u ada:hunter2": "--ntlm",
        "curl URL/c --brand-new": "--brand-new",
        "curl URL/d -b saved.txt": "saved.txt",
        "curl URL/e/<id>": "<id>",
        "curl URL/f | grep -q ok": "grep -q ok",
        'curl URL/g -H "X-Mac: $(openssl rand -hex 8)"': "openssl rand",
        "curl ftp://127.0.0.1/h": "not ftp",
        "docker exec web curl -s URL/i": "Line 9",
    }
    result = imported("curl", "\n".join(commands).replace("URL", recorder.url))
    assert "9 todos in 9 tasks" in result.out
    for task, named in zip(result.starmaps.split("\n---\n"), commands.values(), strict=True):
        assert named in task.partition(" todo\n")[2]
    assert set(run.again(*result.arguments).verdicts.values()) == {"UNCHECKED", "SKIPPED"}
    assert not any(received.header("authorization") or received.target in ("/a", "/g") for received in recorder.take())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"log": {}}', "there is no curl command"),
        ("\ncurl http://127.0.0.1/a -d '{", "input.txt:2: `'` is never closed"),
        ("curl http://127.0.0.1/a -H “A: b”", "comes from a word processor"),
        ("curl -X POST", "has no URL"),
        ("curl http://127.0.0.1/a --brand-new 127.0.0.1", "--brand-new is not known"),
        ("curl http://127.0.0.1/a -H $AUTH", "a variable holds a whole header"),
        ("curl http://127.0.0.1/a $OPTIONS", "may hold options"),
        ("$CURL -s http://127.0.0.1/a", "can't be followed"),
        ("curl http://127.0.0.1/a -F a=1 -H 'Content-Type: text/xml'", "names another type"),
        ("curl http://127.0.0.1/a -H", "-H has no value"),
        ("curl http://127.0.0.1/a -H Accept: text", "neither an option nor a URL"),
        ("curl http://127.0.0.1/a -d a -F b=c", "only one of"),
        ("curl 'http://127.0.0.1/[1-999999]'", "1 to 100 requests"),
        ("curl http://127.0.0.1/a -d @-", "standard input is not known"),
    ],
)
def test_a_command_that_can_not_be_read(run, text, message):
    imported("curl", text).is_refused(message)
