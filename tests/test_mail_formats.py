"""Mail as real programs write it, and as real programs must be able to read ours."""

import base64
import email
import email.policy

import pytest


def imap_server(background, **answers):
    """Serve IMAP that answers each command with the given untagged responses. Return the request's fields."""

    async def session(reader, writer):
        writer.write(b"* OK hello\r\n")
        async for line in reader:
            tag, *words = line.split()
            name = (words[1] if words[0] == b"UID" else words[0]).decode()
            writer.write(answers.get(name, b"") + tag + b" ok done\r\n")

    return {"port": background.serve(session), "tls": False}


@pytest.fixture
def read(starmap, background):
    def read(raw, *asserts):
        fetched = b"* 1 FETCH (UID 7 BODY[] {%d}\r\n%b)\r\n" % (len(raw), raw)
        request = imap_server(background, SEARCH=b"* SEARCH 7\r\n", FETCH=fetched)
        return starmap.request(request, kind="imap", asserts=list(asserts))["response"]["parsed_messages"][0]

    return read


def word(label, data):
    return b"=?%b?B?%b?=" % (label.encode(), base64.b64encode(data))


@pytest.mark.parametrize(
    ("raw", "subject"),
    [
        (word("gb2312", "陶喆".encode("gbk")), "陶喆"),
        (word("ks_c_5601-1987", "똠방".encode("cp949")), "똠방"),
        (word("Shift_JIS", "①".encode("cp932")), "①"),
        (word("iso-2022-jp", "請求".encode("iso2022_jp")), "請求"),
        (b"Re: =?ISO-8859-1*de?Q?5_=80?= ok", "Re: 5 € ok"),
        (word("gbk", "发票".encode("gbk")[:3]) + b"\r\n " + word("gbk", "发票".encode("gbk")[3:]), "发票"),
        ("发票".encode(), "发票"),
        ("发票".encode("gbk"), "发票"),
    ],
)
def test_a_subject_in_any_charset(read, raw, subject):
    assert read(b"Content-Type: text/plain; charset=gb2312\r\nSubject: " + raw + b"\r\n\r\nhi")["subject"] == subject


def test_names_of_people_and_files(read):
    name = word("gb2312", "陶喆, 甲".encode("gbk"))
    head = b"From: %b <a@example.com>\r\nTo: b@example.com\r\nTo: c@example.com\r\n" % name
    mail = read(head + b"Content-Disposition: attachment; filename*=gb2312''%86%B4.txt\r\n\r\nhi")
    assert (mail["from"], mail["to"]) == ("a@example.com", ["b@example.com", "c@example.com"])
    assert mail["attachments"][0]["filename"] == "喆.txt"
    assert read(b'Content-Type: image/png; name="%b"\r\n\r\nhi' % name)["attachments"][0]["filename"] == "陶喆, 甲"


def test_a_body_that_could_not_be_decoded_proves_no_absence(read):
    with pytest.raises(AssertionError):
        read(b"\r\n" + "错误\r\n".encode("gbk"), 'response.parsed_messages.first.body_text not_contains "错误"')


@pytest.mark.parametrize(
    ("content_type", "body", "links"),
    [
        (
            "text/html",
            '<a href="http://a.example/v?id=1&region=eu&copy=2&amp;b=3">go</a>',
            ["http://a.example/v?id=1&region=eu&copy=2&b=3"],
        ),
        (
            "text/html",
            '<A HREF=" shopapp://verify/\r\n1">go</A><a href="mailto:a@example.com">',
            ["shopapp://verify/1"],
        ),
        (
            "text/html",
            "<style>a {background: url(http://a.example/x)}</style><a href=com.example.app:/cb>",
            ["com.example.app:/cb"],
        ),
        (
            "text/plain",
            "Open shopapp://verify/1, or here.HTTPS://a.example/b.",
            ["shopapp://verify/1", "HTTPS://a.example/b"],
        ),
        (
            "text/plain; format=flowed; delsp=yes",
            "See http://a.example/ab \r\ncd \r\nef\r\nnext",
            ["http://a.example/abcdef"],
        ),
        ("text/plain; format=flowed", "See http://a.example/ab \r\ncd", ["http://a.example/ab"]),
        ("text/plain; Format=Flowed; DelSp=Yes", "> http://a.example/a \r\n> b \r\nc", ["http://a.example/ab"]),
        ("text/plain", "(see http://a.example/tea_(hot)).", ["http://a.example/tea_(hot)"]),
        (
            "text/plain",
            "«http://a.example/café?t=1» http://a.example/b谢谢",
            ["http://a.example/café?t=1", "http://a.example/b"],
        ),
    ],
)
def test_links(read, content_type, body, links):
    assert read(f"Content-Type: {content_type}\r\n\r\n{body}".encode())["links"] == links


def test_an_odd_header_line_costs_no_other_header(read):
    mail = read(b"Subject : Hi\r\nodd line\r\nTo: a@example.com\r\nContent-Transfer-Encoding: base64 \r\n\r\nb2s=")
    assert (mail["subject"], mail["to"], mail["body_text"]) == ("Hi", ["a@example.com"], "ok")
    assert mail["headers"]["malformed-line"] == "odd line"


def test_flowed_text_keeps_its_own_line_breaks(read):
    mail = read(b"Content-Type: text/plain; format=flowed\r\n\r\none \r\ntwo\r\n From me\r\n\r\n-- \r\nAda")
    assert mail["body_text"] == "one two\nFrom me\n\n-- \nAda"


def test_a_bounce_tells_why_and_keeps_the_returned_mail(read):
    status = b"Reporting-MTA: dns; a.example\r\n\r\nFinal-Recipient: rfc822; b@example.com\r\nStatus: 5.1.1\r\n"
    returned = b"Subject: first\r\n\r\nhello"
    parts = [
        b"\r\nSorry.",
        b"Content-Type: message/delivery-status\r\n\r\n" + status,
        b"Content-Type: message/rfc822\r\n\r\n" + returned,
    ]
    mail = read(
        b"Content-Type: multipart/report; boundary=b\r\n\r\n--b\r\n" + b"\r\n--b\r\n".join(parts) + b"\r\n--b--\r\n"
    )
    assert mail["body_text"] == "Sorry.\n" + status.decode().replace("\r", "")
    assert [(file["mime_type"], file["size"]) for file in mail["attachments"]] == [
        ("message/delivery-status", len(status)),
        ("message/rfc822", len(returned)),
    ]


@pytest.mark.parametrize(
    ("answer", "uids"),
    [
        (b'* ESEARCH (TAG "a") UID ALL 7', [7]),
        (b'* esearch (TAG "a") UID COUNT 4 ALL 9:7,12', [7, 8, 9, 12]),
        (b'* ESEARCH (TAG "a") UID', []),
        (b"* 3 EXISTS\r\n* SEARCH 2 \r\n* OK still here\r\n* SEARCH 1 (MODSEQ 99)", [1, 2]),
        (b'* ESEARCH (TAG "a") UID COUNT 3', None),
        (b'* ESEARCH (TAG "a") ALL 1', None),
        (b"* SEARCH 1,x", None),
    ],
)
def test_what_a_search_found_is_never_read_as_nothing(starmap, background, answer, uids):
    request = {**imap_server(background, SEARCH=answer + b"\r\n"), "action": "search"}
    if uids is None:
        starmap.request(request, asserts=["error.type == protocol"])
    else:
        assert starmap.request(request)["response"]["search"] == {"ids": uids, "count": len(uids)}


def test_each_form_of_a_fetched_mail(starmap, refused, background):
    fetched = (
        b'* 1 FETCH (BODY[] "Subject: \\"a\\" * b" UID 1)\r\n* 9 FETCH (FLAGS (\\Seen UID) UID 9)\r\n'
        b"* 2 fetch (body[] {0}\r\n uid 2)\r\n* 3 FETCH (FLAGS () BODY[] {10}\r\nSubject: c UID 3)\r\n"
    )
    response = starmap.request(imap_server(background, SEARCH=b"* SEARCH 1 2 3\r\n", FETCH=fetched), kind="imap")[
        "response"
    ]
    assert [(mail["uid"], mail["subject"]) for mail in response["parsed_messages"]] == [
        (1, '"a" * b'),
        (2, None),
        (3, "c"),
    ]
    stubborn = imap_server(background, SEARCH=b"* SEARCH 1\r\n", FETCH=b"* 1 FETCH (UID 1 BODY[] NIL)\r\n")
    assert "did not send it" in refused(stubborn, kind="imap")
    assert "still has the mail" in refused({**stubborn, "action": "delete", "message_set": 1})


def test_each_form_of_a_mailboxs_name(starmap, background):
    lines = [
        b'() "/" "* Urgent"',
        b"(\\Noselect) NIL [Gmail]",
        b'() "\\\\" {4}\r\na "b',
        b'() "." R&-D ("OLDNAME" ("x"))',
        b'() "." "a&b-c"',
    ]
    request = {**imap_server(background, LIST=b"".join(b"* LIST %b\r\n" % line for line in lines)), "action": "list"}
    assert starmap.request(request, kind="imap")["response"]["list"] == ["* Urgent", "[Gmail]", 'a "b', "R&D", "a&b-c"]


@pytest.fixture
def smtp(background):
    """A server that remembers what it hears, and answers each AUTH with the next of `smtp.auth_codes`."""

    async def session(reader, writer):
        writer.write(b"220 caf\xe9\r\n")
        async for line in reader:
            session.heard.append(line)
            if line.startswith(b"DATA"):
                writer.write(b"354 go on\r\n")
                session.mail = (await reader.readuntil(b"\r\n.\r\n"))[:-3]
            if line.startswith(b"AUTH"):
                writer.write(b"%d as it is\r\n" % session.auth_codes.pop(0))
            else:
                writer.write(
                    b"250-caf\xe9\r\n250 AUTH CRAM-MD5 PLAIN LOGIN\r\n" if line.startswith(b"EHLO") else b"250 ok\r\n"
                )

    session.heard, session.auth_codes = [], [235] * 3
    session.request = {"port": background.serve(session), "from_addr": "a@example.com", "to_addrs": "b@example.com"}
    session.anonymous = {**session.request, "username": None, "password": None}
    return session


def test_a_wrong_password_is_tried_once_but_another_mechanism_is_tried(starmap, smtp):
    smtp.auth_codes[:] = [535, 504, 235]
    starmap.request(smtp.request, asserts=["response.code == 535"])
    assert smtp.auth_codes == [504, 235]
    assert starmap.request(smtp.request)["response"]["ehlo"]["message"].startswith("caf\ufffd")


def test_long_headers_go_out_as_written(starmap, smtp):
    long = "x" * 120
    headers = {
        "List-Unsubscribe": f"<https://a.example/{long}>, <mailto:u@example.com>",
        "In-Reply-To": f"<{long}@example.com>",
        "References": " ".join([f"<{long}@example.com>"] * 12),
        "X-Token": long,
    }
    starmap.request({**smtp.anonymous, "headers": headers, "subject": long})
    sent = email.message_from_bytes(smtp.mail)
    assert {name: sent[name].replace("\r\n", "") for name in headers} == headers
    assert sent["Subject"] == long
    assert max(map(len, smtp.mail.splitlines())) <= 998


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "text/html; charset=GBK"},
        {"Content-Transfer-Encoding": "quoted-printable"},
        {"Content-Type": "text/plain; charset=utf-8", "Content-Transfer-Encoding": "8bit"},
    ],
)
def test_the_body_is_what_its_stated_headers_say(starmap, smtp, headers):
    starmap.request({**smtp.anonymous, "headers": headers, "body_text": "世 a=41"})
    sent = email.message_from_bytes(smtp.mail, policy=email.policy.default)
    assert sent.get_content().strip() == "世 a=41"
    assert all(f"{name}: {value}\r\n".encode() in smtp.mail for name, value in headers.items())


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"headers": {"Content-Type": "text/plain"}, "body_text": "世"}, "charset=utf-8"),
        ({"headers": {"Content-Type": "text/plain; charset=latin-1"}, "body_text": "世"}, "can't hold"),
        ({"headers": {"Content-Transfer-Encoding": "7bit"}, "body_text": "世"}, "can't be sent as 7bit"),
        ({"headers": {"Content-Type": "text/html"}, "body_text": "a", "html_body": "b"}, "several parts"),
        ({"subject": "a\x0bBcc: c@example.com"}, "can't be written"),
        ({"headers": {"List-Unsubscribe": "<https://a.example/世>"}}, "percent-encode"),
    ],
)
def test_headers_that_the_mail_would_belie_are_refused(refused, smtp, fields, told):
    assert told in refused({**smtp.anonymous, **fields})
    assert smtp.heard == []
