"""The headers of a request and the bytes of its body agree, or it is refused."""

import email

import pytest


@pytest.mark.parametrize(
    ("content_type", "fields", "sent"),
    [
        ("application/x-www-form-urlencoded; charset=GBK", {"form": {"名": "喆"}}, b"%C3%FB=%86%B4"),
        ("text/plain; charset=gb2312", {"body_text": "喆"}, b"\x86\xb4"),
        ("text/plain; charset=utf-16", {"body": "a"}, "a".encode("utf-16")),
        ("application/json; charset=ISO-8859-1", {"json": ["é"]}, b'["\xe9"]'),
        ("text/xml", {"body_text": '<?xml version="1.0" encoding="GBK"?>喆'}, b'<?xml version="1.0" encoding="GBK"?>\x86\xb4'),
        ("text/plain; charset=GBK", {"body_hex": "ff"}, b"\xff"),
        ("text/plain; charset=klingon", {"body_text": "a"}, b"a"),
        ("text/plain", {"json": [1]}, b"[1]"),
    ],
)  # fmt: skip
def test_text_is_sent_in_the_stated_charset(starmap, lab, content_type, fields, sent):
    starmap.request({"url": "/a", "headers": {"Content-Type": content_type}, **fields})
    assert (lab.seen[0]["headers"]["content-type"], bytes.fromhex(lab.seen[0]["hex"])) == (content_type, sent)


@pytest.mark.parametrize(
    ("headers", "fields", "told"),
    [
        ({"Content-Type": "text/plain; charset=us-ascii"}, {"body_text": "é"}, "U+00E9, which us-ascii can't hold"),
        ({"Content-Type": "text/plain; charset=ISO-8859-1"}, {"form": {"a": "€"}}, "U+20AC"),
        ({"Content-Type": "text/plain; charset=klingon"}, {"body_text": "é"}, "unknown charset `klingon`"),
        ({"content-type": "application/json"}, {"form": {"a": 1}}, "`form` is sent as application/x-www-form"),
        ({"Content-Type": "multipart/form-data"}, {"json": {"a": 1}}, "`json` is sent as application/json"),
        ({"Content-Type": "multipart/mixed; boundary=b"}, {"form": {"a": "1\r\n--b"}}, "starts a line"),
        ({"Content-Type": "application/graphql"}, {"query": "{ a }"}, "`query` is sent as JSON"),
        ({"Content-Length": 1}, {"body_text": "é"}, "is 1, but the body has 2 bytes"),
        ({"Content-Length": 5}, {}, "is 5, but the body has 0 bytes"),
        ({"Transfer-Encoding": "gzip, chunked"}, {"body_text": "a"}, "only Transfer-Encoding"),
        ({"Transfer-Encoding": "chunked", "Content-Length": 1}, {"body_text": "a"}, "has both"),
        ({"Content-Encoding": "gzip"}, {"json": [1]}, "`json` is not compressed"),
    ],
)
def test_a_header_that_the_body_would_belie_is_refused(refused, lab, headers, fields, told):
    assert told in refused({"url": "/a", "headers": headers, **fields})
    assert lab.seen == []


def test_an_inherited_type_gives_way_to_another_kind_of_body(starmap, lab):
    starmap.request({"url": "/a", "form": {"a": 1}}, env={"headers": {"Content-Type": "application/json"}})
    assert lab.seen[0]["headers"]["content-type"] == "application/x-www-form-urlencoded"


def test_null_removes_the_type_of_any_body_but_a_multipart_one(starmap, lab):
    starmap.request({"url": "/a", "json": [1], "headers": {"content-type": None}})
    assert (lab.seen[0]["body"], "content-type" in lab.seen[0]["headers"]) == ("[1]", False)
    starmap.request({"url": "/a", "files": [{"filename": "a", "text": "b"}], "headers": {"content-type": None}})
    assert parts_of(lab.seen[1]) == [("file", "a", "application/octet-stream", "b")]


def parts_of(seen):
    message = email.message_from_bytes(f"Content-Type: {seen['headers']['content-type']}\n\n{seen['body']}".encode())
    return [
        (part.get_param("name", header="content-disposition"), part.get_filename(), part["content-type"], part.get_payload())
        for part in message.get_payload()
    ]  # fmt: skip


@pytest.mark.parametrize("content_type", ["multipart/form-data", 'multipart/related; boundary="a b"; type="a/b"'])
def test_a_form_is_multipart_if_its_type_says_so(starmap, lab, content_type):
    starmap.request({"url": "/a", "headers": {"Content-Type": content_type}, "form": {"a": [1, "x"], "b": {"c": 2}}})
    assert parts_of(lab.seen[0]) == [
        ("a", None, None, "1"),
        ("a", None, None, "x"),
        ("b", None, "application/json", '{"c":2}'),
    ]


def test_the_type_of_an_upload_goes_by_its_last_suffix(starmap, lab):
    files = [{"filename": name, "text": ""} for name in ("a.json.gz", "A.XLSX", "a.webp", "data:a.csv", "a.deb")]
    starmap.request({"url": "/a", "files": [*files, {"field": "x", "content_type": "text/xml", "text": "<a/>"}]})
    *uploads, plain = parts_of(lab.seen[0])
    assert plain == ("x", None, "text/xml", "<a/>")
    assert [part[2] for part in uploads] == [
        "application/gzip",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "image/webp",
        "text/csv",
        "application/octet-stream",
    ]


@pytest.mark.parametrize(("method", "body"), [("POST", "abc"), ("GET", ""), ("PUT", "x" * 1_100_000)], ids=len)
def test_a_chunked_body_is_framed(starmap, lab, method, body):
    starmap.request({"url": "/mirror", "method": method, "body": body, "headers": {"transfer-encoding": "Chunked"}})
    (seen,) = lab.seen
    assert (seen["headers"]["transfer-encoding"], seen["body"]) == ("chunked", body)
    assert "content-length" not in seen["headers"]
