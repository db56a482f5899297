"""APIs that act on the whole cluster are refused in a well-formed reply, and never forwarded."""

import uuid

import pytest

from tests.e2e.wire import errors, frames, specs

ACLS, TOKENS = [29, 30, 31], [38, 39, 40, 41]
OTHERS = [27, 34, 43, 45, 48, 49, 50, 51, 55, 57, 64, 80, 81, 83, 84, 85, 86, 87, 94]
EXPECTED = (
    dict.fromkeys(ACLS, errors.SECURITY_DISABLED)
    | dict.fromkeys(TOKENS, errors.DELEGATION_TOKEN_AUTH_DISABLED)
    | dict.fromkeys(OTHERS, errors.CLUSTER_AUTHORIZATION_FAILED)
)


def filled(fields):
    """A request with one entry in every list, so that a reply has somewhere to put its error."""

    def one(field):
        if field.fields is not None:
            return filled(field.fields)
        return {"string": "x", "bytes": b"x", "uuid": uuid.uuid4()}.get(field.type, 0)

    return {field.name: [one(field)] if field.array else one(field) for field in fields}


@pytest.fixture
def shielded(watched, relay):
    """A connection whose refused APIs stop at the relay, even if the proxy should forward one."""
    relay.answer = lambda request: {} if specs.request(request.api).key in EXPECTED else None
    return watched.home


def test_each_version_is_refused_with_its_error(shielded, relay, direct):
    for key in EXPECTED.keys() & direct.home.offered.keys():
        api = specs.api_names()[key]
        for version in shielded.versions(api):
            reply = shielded.call(api, version, **filled(specs.request(api).fields))
            assert errors.found_in(reply) == {EXPECTED[key]}, f"{api} v{version}"
        assert not relay.seen(api)


def test_null_for_all_is_refused_too(shielded, relay):
    for api, fields in {
        "ElectLeaders": {"TopicPartitions": None},
        "DescribeUserScramCredentials": {"Users": None},
        "DescribeDelegationToken": {"Owners": None},
    }.items():
        assert errors.found_in(shielded.call(api, **fields)) == {EXPECTED[specs.request(api).key]}
        assert not relay.seen(api)


@pytest.mark.parametrize(
    ("key", "version"),
    [(71, 0), (72, 0), (58, 0), (4, 7), (10000, 0), (-1, 0), (3, 99), (3, -1), (24, 4)],
    ids=str,
)
def test_what_is_not_offered_is_not_forwarded(watched, relay, key, version):
    client = watched.connect()
    api = specs.api_names().get(key)
    if api and version in specs.request(api).versions:
        client.send(api, version, **filled(specs.request(api).fields))
    else:
        client.send_bytes(frames.framed(frames.header(key, version) + bytes(16)))
    assert client.is_closed()
    assert errors.absent_from(watched.home.call("Metadata", Topics=[]))
    assert not [r for r in relay.requests if (r.api, r.version) == (api, version)]
