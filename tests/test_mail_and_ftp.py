"""SMTP, IMAP and FTP."""

import hashlib
import random

import demo
import pytest
from demo.files import ftp_server
from demo.mail import PostOffice
from pymap.parsing.specials.flag import Deleted


@pytest.fixture
def post(background, authority):
    """A mailbox of this test's own."""
    office = background.run(PostOffice.open(demo.USER, demo.PASSWORD, authority.server_context))
    trust = {"verify": str(authority.ca_file)}
    office.by_smtp = {**trust, "port": background.serve_protocol(office.smtp), "from_addr": "商店 <shop@example.com>"}
    office.by_imap = {**trust, "port": background.serve(office.imap), "action": "fetch"}
    office.put = lambda *mails, **more: background.run(office.deliver(*mails, **more))
    return office


def numbered(count):
    return [b"Subject: n%d\r\n\r\nbody (\r\n" % n for n in range(1, count + 1)]


def test_a_mail_makes_the_round_trip(starmap, post):
    mail = {
        "to_addrs": "a@example.com, Bo <b@example.com>",
        "cc": ["c@example.com"],
        "bcc": ["hidden@example.com"],
        "subject": '发票 "一月" ' * 5 + "end",
        "body_text": "打开 http://127.0.0.1/a?b=1。\n.\n(see http://127.0.0.1/c).",
        "html_body": '<a href="http://127.0.0.1/d?e=1&amp;f=2">go</a>',
        "headers": {"X-Trace": "7"},
        "attachments": [{"filename": "报告.pdf", "base64": "AP8="}],
    }
    sent = starmap.request({**post.by_smtp, **mail})["response"]
    assert sent["send"]["accepted"] == ["a@example.com", "b@example.com", "c@example.com", "hidden@example.com"]
    response = starmap.request(
        {**post.by_imap, "criteria": {"subject": '发票 "一月"', "since": "2020-01-02"}, "save_response": True}
    )["response"]
    (read,) = response["parsed_messages"]
    assert (read["subject"], read["body_text"].rstrip()) == (mail["subject"], mail["body_text"])
    assert (read["from"], read["to"], read["cc"]) == (
        "shop@example.com",
        ["a@example.com", "b@example.com"],
        ["c@example.com"],
    )
    assert (read["headers"]["x-TRACE"], read["headers"]["message-id"]) == ("7", sent["send"]["message_id"])
    assert "hidden" not in str(read)
    assert read["links"] == ["http://127.0.0.1/a?b=1", "http://127.0.0.1/c", "http://127.0.0.1/d?e=1&f=2"]
    (file,) = response["media"]
    assert (file["filename"], file["kind"], file["sha256"]) == ("报告.pdf", "pdf", sent["attachments"][0]["sha256"])
    with open(file["path"], "rb") as saved:
        assert saved.read() == b"\x00\xff"


def test_an_attachment_keeps_its_types_parameters(starmap, post):
    file = {"filename": "a.csv", "text": "a", "content_type": "text/csv; charset=gbk"}
    starmap.request({**post.by_smtp, "to_addrs": "a@example.com", "attachments": [file]})
    (raw,) = starmap.request({**post.by_imap, "parse_messages": False})["response"]["messages"]
    assert 'text/csv; charset="gbk"' in raw


def test_any_refused_recipient_is_not_ok(starmap, refused, post):
    request = {**post.by_smtp, "to_addrs": ["a@example.com", "b@example.org"]}
    assert "refused b@example.org" in refused(request)
    send = starmap.request(request, asserts=["response.code == 550"])["response"]["send"]
    assert (send["accepted_count"], list(send["refused"])) == (1, ["b@example.org"])
    assert starmap.request(
        {**request, "to_addrs": "b@example.org"}, asserts=["response.code == 550", "response.send.accepted_count == 0"]
    )


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"from_addr": "a@example.com", "to_addrs": "b@example.com", "subject": "a\r\nBcc: c"}, "line break"),
        ({"from_addr": "a@example.com", "to_addrs": "b@example.com> NOTIFY=NEVER"}, "not a mail address"),
        ({"from_addr": "a@example.com"}, "needs `from_addr` and `to_addrs`"),
        ({"action": "noop", "subject": "x"}, "not used by the action `noop`"),
        ({"mailbox": "a\r\nb LOGOUT"}, "line break"),
        ({"criteria": {"subject": "a\nb"}}, "line break"),
        ({"criteria": {"subjet": "a"}}, "did you mean `subject`?"),
        ({"action": "delete", "mailbox": "INBOX"}, "needs `criteria` or `message_set`"),
        ({"action": "delete", "criteria": {}}, "needs `criteria` or `message_set`"),
        ({"action": "delete", "criteria": " "}, "needs `criteria` or `message_set`"),
        ({"action": "delete", "criteria": {"subject": ""}}, "is empty"),
        ({"action": "delete", "criteria": 'SUBJECT ""'}, "empty or unclosed"),
        ({"action": "delete", "message_set": "1 OR ALL"}, "must name UIDs"),
        ({"action": "delete", "path": "a\r\nDELE b"}, "line break"),
        ({"action": "upload_text", "path": "a"}, "needs a payload"),
        ({"path": "a", "body_text": "lost"}, "not used by the action `list`"),
    ],
)
def test_an_unsafe_or_pointless_request_is_refused(refused, fields, told):
    assert told in refused(fields)


def test_reading_marks_nothing_and_no_match_is_ok(starmap, post):
    post.put(*numbered(2))
    for _ in range(2):
        assert starmap.request({**post.by_imap, "criteria": {"unseen": True}})["response"]["fetch"] == {"count": 2}
    assert (
        starmap.request({**post.by_imap, "criteria": '(OR SUBJECT "n1" SUBJECT "无")'})["response"]["search"]["count"]
        == 1
    )
    assert starmap.request({**post.by_imap, "criteria": {"subject": 'x" ALL "'}})["response"]["parsed_messages"] == []


def test_delete_removes_no_other_mail(starmap, post):
    post.put(*numbered(3))
    post.put(b"Subject: marked\r\n\r\n", flags=[Deleted])
    starmap.request({**post.by_imap, "action": "delete", "criteria": {"subject": "n2"}})
    assert starmap.request({**post.by_imap, "action": "delete", "message_set": "9999:*"})["response"]["delete"] == {
        "count": 0
    }
    assert [mail["subject"] for mail in starmap.request(post.by_imap)["response"]["parsed_messages"]] == [
        "n1",
        "n3",
        "marked",
    ]


def test_mailbox_names(starmap, post):
    post.put(*numbered(1), mailbox='收件 & "箱"')
    assert '收件 & "箱"' in starmap.request({**post.by_imap, "action": "list"}, kind="imap")["response"]["list"]
    assert starmap.request({**post.by_imap, "mailbox": '收件 & "箱"'})["response"]["select"] == {
        "status": "OK",
        "exists": 1,
    }
    assert starmap.request({**post.by_imap, "mailbox": "gone"}, asserts=["response.code == NO"])


def test_a_mailbox_of_3000(starmap, post):
    post.put(*numbered(3000))
    newest = starmap.request(post.by_imap)["response"]
    assert (newest["search"]["count"], [mail["subject"] for mail in newest["parsed_messages"]]) == (
        3000,
        [f"n{n}" for n in range(2951, 3001)],
    )
    assert starmap.request({**post.by_imap, "limit": 3000, "timeout": 120})["response"]["fetch"]["count"] == 3000


def test_implicit_tls(starmap, background, authority):
    office = background.run(PostOffice.open(demo.USER, demo.PASSWORD))
    trust = {"verify": str(authority.ca_file)}
    port = background.serve_protocol(office.smtp, authority.server_context)
    assert (
        starmap.request({"url": f"smtps://127.0.0.1:{port}", "action": "noop", **trust})["response"]["noop"]["code"]
        == 250
    )
    port = background.serve(office.imap, authority.server_context)
    assert starmap.request({"port": port, "tls": "implicit", "action": "search", **trust})["response"]["login"] == {
        "status": "OK"
    }


@pytest.mark.parametrize("kind", ["smtp", "imap", "ftp"])
def test_a_password_goes_unencrypted_only_to_loopback_or_when_told(starmap, refused, background, tmp_path, kind):
    office = background.run(PostOffice.open(demo.USER, demo.PASSWORD))
    with ftp_server(tmp_path, demo.USER, demo.PASSWORD) as ftp:
        port = {"smtp": background.serve_protocol(office.smtp), "imap": background.serve(office.imap), "ftp": ftp}[kind]
        request = {
            "port": port,
            "username": demo.USER,
            "password": demo.PASSWORD,
            "action": "noop" if kind == "smtp" else "list",
        }
        assert starmap.request(request, kind=kind)["ok"]
        assert "does not offer STARTTLS" in refused({**request, "tls": "starttls"}, kind=kind)
        # This reaches loopback too, but is not a spelling that is known to.
        assert "the password was not sent" in refused({**request, "host": "127.1"}, kind=kind)
        assert starmap.request({**request, "host": "127.1", "tls": False}, kind=kind)["ok"]


def test_ftp_actions(starmap):
    def ftp(action, *asserts, **fields):
        return starmap.request({"action": action, **fields}, kind="ftp", asserts=list(asserts))["response"]

    assert ftp("mkdir", path="文 件")["welcome"] == "Demo files"
    assert ftp("upload_text", path="文 件/甲.txt", payload_text="世\r\n")["upload_text"]["size"] == 5
    ftp("rename", url="ftp://127.0.0.1:{{ env.ftp.port }}/文 件/", path="甲.txt", to="乙.txt")
    (entry,) = ftp("list", path="文 件")["list"]["entries"]
    assert (entry["name"], entry["type"], entry["size"], entry["modified"][-1]) == ("乙.txt", "file", 5, "Z")
    assert ftp("download_text", path="文 件/乙.txt")["download_text"]["text"] == "世\r\n"
    ftp("delete", "response.code == 550", path="文 件")
    ftp("delete", path="文 件/乙.txt")
    ftp("delete", path="文 件")
    ftp("list", "response.code == 550", path="文 件")


@pytest.mark.parametrize("tls", ["starttls", False])
def test_a_50_mb_transfer_is_byte_exact(starmap, tmp_path, tls):
    (tmp_path / "big").write_bytes(data := random.Random(1).randbytes(50_000_000))
    request = {"path": f"big-{tls}", "tls": tls, "timeout": 120}
    starmap.request({**request, "action": "upload_binary", "body_file": str(tmp_path / "big")})
    download = starmap.request({**request, "action": "download_binary"})["response"]["download_binary"]
    assert (download["size"], download["sha256"]) == (len(data), hashlib.sha256(data).hexdigest())
    starmap.request({**request, "action": "delete"})
