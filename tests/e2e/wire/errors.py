"""Kafka's error codes, and ways to look through a whole reply."""

NONE = 0
UNKNOWN_TOPIC_OR_PARTITION = 3
LEADER_NOT_AVAILABLE = 5
NOT_LEADER_OR_FOLLOWER = 6
COORDINATOR_LOAD_IN_PROGRESS = 14
COORDINATOR_NOT_AVAILABLE = 15
NOT_COORDINATOR = 16
INVALID_TOPIC_EXCEPTION = 17
INVALID_GROUP_ID = 24
REBALANCE_IN_PROGRESS = 27
TOPIC_AUTHORIZATION_FAILED = 29
GROUP_AUTHORIZATION_FAILED = 30
CLUSTER_AUTHORIZATION_FAILED = 31
UNSUPPORTED_SASL_MECHANISM = 33
ILLEGAL_SASL_STATE = 34
UNSUPPORTED_VERSION = 35
TOPIC_ALREADY_EXISTS = 36
INVALID_CONFIG = 40
INVALID_REQUEST = 42
POLICY_VIOLATION = 44
CONCURRENT_TRANSACTIONS = 51
TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
SECURITY_DISABLED = 54
OPERATION_NOT_ATTEMPTED = 55
SASL_AUTHENTICATION_FAILED = 58
DELEGATION_TOKEN_AUTH_DISABLED = 61
GROUP_ID_NOT_FOUND = 69
FETCH_SESSION_ID_NOT_FOUND = 70
FENCED_LEADER_EPOCH = 74
MEMBER_ID_REQUIRED = 79
GROUP_SUBSCRIBED_TO_TOPIC = 86
THROTTLING_QUOTA_EXCEEDED = 89
RESOURCE_NOT_FOUND = 91
DUPLICATE_RESOURCE = 92
UNACCEPTABLE_CREDENTIAL = 93
UNKNOWN_TOPIC_ID = 100
TRANSACTIONAL_ID_NOT_FOUND = 105
INVALID_REGULAR_EXPRESSION = 128
REBOOTSTRAP_REQUIRED = 129

PASSING = {
    COORDINATOR_LOAD_IN_PROGRESS,
    COORDINATOR_NOT_AVAILABLE,
    NOT_COORDINATOR,
    CONCURRENT_TRANSACTIONS,
}


def leaves(value, name=""):
    """Every (field name, plain value) at any depth."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    else:
        yield name, value


def found_in(reply):
    """The set of error codes at any depth, without NONE."""
    return {code for name, code in leaves(reply) if str(name).endswith("ErrorCode") and code}


def absent_from(reply):
    return not found_in(reply)


def mentions(reply, text):
    """The fields whose text or bytes hold `text`."""
    return [
        (name, value)
        for name, value in leaves(reply)
        if (isinstance(value, str) and text in value) or (isinstance(value, bytes) and text.encode() in value)
    ]


def code_of(entry):
    """The one error code of an entry and all its parts."""
    codes = found_in(entry)
    assert len(codes) <= 1, entry
    return codes.pop() if codes else NONE
