"""FTP servers that are old, odd or strict."""

import asyncio

import pytest


@pytest.fixture
def ftp(starmap, background):
    """Send a request to a server with these replies, by whole command or by its verb. A listing is given as bytes."""

    def request(fields, replies, banner=b"220 hello\r\n", asserts=()):
        async def session(reader, writer):
            connections = asyncio.Queue()
            data_server = await asyncio.start_server(lambda _, data: connections.put_nowait(data), "127.0.0.1", 0)
            port = data_server.sockets[0].getsockname()[1]
            usual = {
                "USER": "230 in",
                "TYPE": "200 ok",
                "EPSV": f"229 ok (|||{port}|)",
                # The address is another on loopback, where nothing listens.
                "PASV": f"227 =127,0,0,2,{port // 256},{port % 256}",
            }
            writer.write(banner)
            async with data_server:
                async for line in reader:
                    command = line.decode().strip()
                    verb = command.split()[0]
                    reply = replies.get(command, {**usual, **replies}.get(verb, "500 what?"))
                    if verb in ("MLSD", "LIST", "RETR"):
                        data = await connections.get()
                        if isinstance(reply, bytes):
                            data.write(reply)
                            reply = "150 here\r\n226 done"
                        data.close()
                    writer.write(f"{reply}\r\n".encode())

        fields = {"port": background.serve(session), "tls": False, "timeout": 10, **fields}
        return starmap.request(fields, kind="ftp", asserts=list(asserts))["response"]

    return request


def entries(response):
    return [tuple(entry.values()) for entry in response["list"]["entries"]]


def test_lines_of_list(ftp):
    lines = {
        "07-20-26  09:52AM       <DIR>          A Old Files": ("A Old Files", "dir", None, "2026-07-20T09:52:00Z"),
        "07-20-2026  12:05PM            1,234 B 12.txt": ("B 12.txt", "file", 1234, "2026-07-20T12:05:00Z"),
        "07-20-26  21:52    0 C": ("C", "file", 0, "2026-07-20T21:52:00Z"),
        "-rw-r--r--+  1 ada  staff   5 Jul 20  2020 d Jul 21  2021 e": (
            "d Jul 21  2021 e",
            "file",
            5,
            "2020-07-20T00:00:00Z",
        ),
        "drwxrwxrwT@  2 ada  Domain Users  64 Jul  2  2020 e": ("e", "dir", 64, "2020-07-02T00:00:00Z"),
        "-rwSr--r--.  1 1000     7 2020-07-20 09:52 f ": ("f ", "file", 7, "2020-07-20T09:52:00Z"),
        "lrwxrwxrwx   1 0  0  1 20 Jul 2020 g -> h/": ("g", "link", 1, "2020-07-20T00:00:00Z"),
        "-rw-r--r--   1 0  0  1 Mär 20  2020 h": ("h", "file", 1, None),
        "crw-rw-rw-   1 0  0  1,   3 Jul 20  2020 i": ("i", "other", 3, "2020-07-20T00:00:00Z"),
    }
    listing = "\r\n".join(["total 8", "drwxr-xr-x 2 0 0 64 Jul 20 09:52 ..", *lines, ""]).encode()
    assert entries(ftp({}, {"LIST": listing})) == list(lines.values())


def test_lines_of_mlsd(ftp):
    listing = (
        b"Type=CDir; /in\r\nTYPE=PDir; /\r\nType=File;Size=5;Modify=20260720095200.5; a; b\r\nType=DIR; /in/c\r\n d\r\n"
    )
    assert entries(ftp({}, {"MLSD": listing})) == [
        ("a; b", "file", 5, "2026-07-20T09:52:00Z"),
        ("c", "dir", None, None),
        ("d", None, None, None),
    ]


@pytest.mark.parametrize("odd", [b"SECRET.TXT;1  1/3  20-JUL-2026", b"-rw-r--r-- 1 0 0 1 Jul 20  2020 caf\xe9"])
def test_an_odd_line_is_listed_and_proves_no_absence(ftp, odd):
    replies = {"LIST": b"-rw-r--r-- 1 0 0 1 Jul 20  2020 a\r\n" + odd}
    assert len(ftp({}, replies, asserts=["response.list.names contains a"])["list"]["names"]) == 2
    with pytest.raises(AssertionError):
        ftp({}, replies, asserts=["response.list.names not_contains café"])


@pytest.mark.parametrize(
    "replies",
    [
        {"EPSV": "522 no"},
        {"EPSV": "425 no"},
        {"EPSV": "229 no port"},
        {"LIST -a": "550 -a: no such file"},
        {"LIST -a": b""},
        {"MLSD": "504 no", "LIST -a": "501 no"},
    ],
)
def test_what_a_server_refuses_is_tried_the_older_way(ftp, replies):
    assert ftp({}, {"LIST": b"-rw-r--r-- 1 0 0 1 Jul 20 09:52 a", **replies})["list"]["names"] == ["a"]


def test_a_banner_in_latin_1_whose_lines_start_with_numbers(ftp):
    banner = b"120 soon\r\n220-Gr\xfc\xdfe\r\n2026 rules\r\n220-more\r\n220 end\r\n"
    assert ftp({}, {"MLSD": b""}, banner)["welcome"] == "Gr\ufffd\ufffde\n2026 rules\nmore\nend"
    assert ftp({"encoding": "latin-1"}, {"MLSD": b""}, banner)["welcome"].startswith("Grüße")


@pytest.mark.parametrize(
    ("as_file", "as_folder", "code"), [(450, 550, 450), (553, 550, 553), (550, 450, 450), (550, 250, 250)]
)
def test_a_refused_delete_has_the_code_that_tells_why(ftp, as_file, as_folder, code):
    ftp(
        {"action": "delete", "path": "a"},
        {"DELE": f"{as_file} x", "RMD": f"{as_folder} x"},
        asserts=[f"response.code == {code}"],
    )


def test_a_download_that_is_not_text_proves_no_absence(ftp):
    with pytest.raises(AssertionError):
        ftp(
            {"action": "download_text", "path": "a"},
            {"RETR": "错误".encode("gbk")},
            asserts=["response.download_text.text not_contains 错误"],
        )
