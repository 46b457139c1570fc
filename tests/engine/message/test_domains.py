import pytest
from publicsuffixlist import PublicSuffixList

from spamctl.engine.message import host_of, registered_domain
from spamctl.engine.message._domains import SUFFIX_LIST


@pytest.mark.parametrize(
    ("link", "host"),
    [
        (b"HTTPS://bank.example.com@www.Example.co.uk.:80/a@b", b"www.example.co.uk"),
        (b" http:\\\\a b@example%2Eorg\\x", b"example.org"),
        (b"http:example.org?a@b", b"example.org"),
        (b"ftp://example.org", b"example.org"),
        (b"//example.org/", b"example.org"),
        (b"www.example.org, and", b"www.example.org"),
        (b"mailto:a@example.org", b""),
        (b"/page", b""),
    ],
)
def test_a_links_host_is_where_a_browser_would_go(link, host):
    assert host_of(link) == host


def test_every_rule_of_the_list_is_applied_as_its_own_package_applies_it():
    reference = PublicSuffixList()
    lines = SUFFIX_LIST.decode().splitlines()
    names = [line.lstrip("!*.") for line in lines if line and not line.startswith("//")]
    names += [name.encode("idna").decode() for name in names if not name.isascii()]
    assert len(names) > 5_000
    for host in (prefix + name for name in names for prefix in ("", "a.", "b.a.", "c.b.a.")):
        assert registered_domain(host.encode()).decode() == (reference.privatesuffix(host) or host)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        (b"a.b.unlisted", b"b.unlisted"),
        (b"192.0.2.1", b"192.0.2.1"),
        (b"a.xn--\xff.example.org", b"example.org"),
        (b"a." * 1_000 + b"example.org", b"example.org"),
        (b"", b""),
    ],
    ids=lambda name: name[-20:],
)
def test_odd_hosts_have_a_registered_domain_too(host, domain):
    assert registered_domain(host) == domain
