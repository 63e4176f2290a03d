"""curl's command line: which options there are, and which of them take a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...errors import Fault


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHORT = dict(
    pair.split("=")
    for pair in """
    a=append A=user-agent b=cookie B=use-ascii c=cookie-jar C=continue-at d=data D=dump-header e=referer E=cert f=fail
    F=form g=globoff G=get H=header i=include I=head j=junk-session-cookies J=remote-header-name k=insecure K=config
    l=list-only L=location m=max-time n=netrc N=no-buffer o=output O=remote-name p=proxytunnel P=ftp-port q=disable
    Q=quote r=range R=remote-time s=silent S=show-error t=telnet-option T=upload-file u=user U=proxy-user v=verbose
    w=write-out x=proxy X=request y=speed-time Y=speed-limit z=time-cond Z=parallel 0=http1.0 1=tlsv1 2=sslv2 3=sslv3
    4=ipv4 6=ipv6 #=progress-bar :=next
    """.split()  # noqa: SIM905 - a list would take fifty lines
)
# These change what curl prints or saves, or how long it keeps trying, but not the request.
_HARMLESS_FLAGS = _names("""
    basic buffer clobber compressed create-dirs disable fail fail-early fail-with-body false-start http1.1 include
    ipv4 ipv6 junk-session-cookies keepalive list-only parallel parallel-immediate progress-bar progress-meter raw
    remote-header-name remote-name remote-name-all remote-time remove-on-error retry-all-errors retry-connrefused
    sessionid show-error show-headers silent ssl-no-revoke ssl-revoke-best-effort styled-output tcp-fastopen
    tcp-nodelay tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 trace-time verbose xattr
""")
_HARMLESS_WITH_VALUE = _names("""
    connect-timeout create-file-mode dump-header etag-save expect100-timeout happy-eyeballs-timeout-ms keepalive-time
    libcurl limit-rate max-redirs output output-dir parallel-max rate retry retry-delay retry-max-time speed-limit
    speed-time stderr trace trace-ascii write-out
""")
HARMLESS = _HARMLESS_FLAGS | _HARMLESS_WITH_VALUE
# Without these, the request could reach another server, such as the real one in place of a test's.
REROUTING = _names("""
    abstract-unix-socket config connect-to dns-servers doh-url preproxy proxy1.0 request-target resolve socks4 socks4a
    socks5 socks5-hostname unix-socket
""")
_FLAGS = _HARMLESS_FLAGS | _names("""
    proxy-insecure
    anyauth digest get globoff head http1.0 http2 http2-prior-knowledge http3 insecure location location-trusted
    negotiate netrc next ntlm path-as-is ssl
""")
_WITH_VALUE = _HARMLESS_WITH_VALUE | _names("""
    abstract-unix-socket alt-svc aws-sigv4 cacert capath cert cert-type ciphers config connect-to continue-at cookie
    cookie-jar crlfile curves data data-ascii data-binary data-raw data-urlencode delegation dns-interface
    dns-ipv4-addr dns-ipv6-addr dns-servers doh-url ech engine etag-compare expand-data expand-header expand-url form
    form-string ftp-account ftp-method ftp-port haproxy-clientip header hostpubmd5 hostpubsha256 hsts interface ip-tos
    json key key-type krb local-port login-options mail-auth mail-from mail-rcpt max-filesize max-time netrc-file
    noproxy oauth2-bearer pass pinnedpubkey preproxy proto proto-default proto-redir proxy proxy-cacert proxy-capath
    proxy-cert proxy-cert-type proxy-ciphers proxy-header proxy-key proxy-key-type proxy-pass proxy-user proxy1.0
    pubkey quote range referer request request-target resolve sasl-authzid service-name socks4 socks4a socks5
    socks5-hostname telnet-option time-cond tls-max tls13-ciphers tlsauthtype tlspassword tlsuser unix-socket
    upload-file url url-query user user-agent variable
""")


class Option(NamedTuple):
    """An option by its long name. A flag's value is "on", or empty after `--no-`. A bare word is a `url`."""

    name: str
    value: str


def option_groups(arguments: list[str]) -> list[list[Option]]:
    """Return the options of each part of the command, which `--next` divides."""
    groups: list[list[Option]] = [[]]
    words = iter(arguments)
    for word in words:
        for option in _options_in(word, words):
            if option.name == "next":
                groups.append([])
            else:
                groups[-1].append(option)
    return groups


def unknown_names(options: list[Option]) -> list[str]:
    """Return the options of which it is not known whether they take a value."""
    return [name for name, value in options if value and name not in _FLAGS and name not in _WITH_VALUE]


def _options_in(word: str, following: Iterator[str]) -> Iterator[Option]:
    if word == "--":
        yield from (Option("url", url) for url in following)
    elif word.startswith("--"):
        written, equals, attached = word[2:].partition("=")
        name = _full_name(written)
        if name in _WITH_VALUE:
            yield Option(name, attached if equals else _value_of(word, following))
        else:
            yield Option(name[3:], "") if name.startswith("no-") else Option(name, "on")
    elif word.startswith("-") and word != "-":
        yield from _short_options(word, following)
    else:
        yield Option("url", word)


def _short_options(word: str, following: Iterator[str]) -> Iterator[Option]:
    """Yield the options of a word such as `-sSL` or `-XPOST`."""
    for end, letter in enumerate(word[1:], 2):
        if letter not in _SHORT:
            raise Fault(f"curl has no option -{letter}", "correct it, or quote the value that it belongs to")
        if _SHORT[letter] in _WITH_VALUE:
            yield Option(_SHORT[letter], word[end:] or _value_of(f"-{letter}", following))
            return
        yield from _options_in(f"--{_SHORT[letter]}", following)


def _full_name(written: str) -> str:
    """Return the option that this abbreviates, as curl allows while only one starts so."""
    if written in _FLAGS or written in _WITH_VALUE:
        return written
    fitting = [name for name in _FLAGS | _WITH_VALUE if name.startswith(written)]
    return fitting[0] if len(fitting) == 1 else written


def _value_of(option: str, following: Iterator[str]) -> str:
    if (value := next(following, None)) is None:
        raise Fault(f"{option} has no value", "paste the whole command")
    return value
