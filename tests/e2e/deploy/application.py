"""What a sidecar is for, and the account that it may hold."""

import re
import secrets

from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from devtools import ROOT
from tests.e2e.support.user import TIMEOUT, User
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session

MANUAL = (ROOT / "docs/deployment.md").read_text()


def works_without_a_login(sidecar, brokers, tenant):
    """A topic, a transaction and a group under their plain names, which land under the tenant's prefix."""
    with Session(sidecar) as session:
        session.create("orders")
        assert session.listing() == ["orders"]
    application = User(sidecar)
    producer = application.producer(transactional_id="writer")
    producer.init_transactions(TIMEOUT)
    producer.begin_transaction()
    producer.produce("orders", "one")
    producer.commit_transaction(TIMEOUT)
    with application.consumer("invoicing", enable_auto_commit=False) as consumer:
        consumer.subscribe(["orders"])
        assert consumer.poll(TIMEOUT).value() == b"one"
        consumer.commit(offsets=[TopicPartition("orders", 0, 1)], asynchronous=False)

    with Session(brokers) as direct:
        assert direct.committed(tenant.prefix + "invoicing") == {tenant.prefix + "orders": 1}
        writer = tenant.prefix + "writer"
        assert errors.absent_from(direct.coordinator(writer, 1).call("DescribeTransactions", TransactionalIds=[writer]))


def make_limited_account(broker, tenant):
    """Gives the password of billing-prod-TENANT, which has the ACLs that the manual lists and no others."""
    name, password = f"billing-prod-{tenant.name}", secrets.token_hex(16)
    admin = User(broker.plaintext).admin
    scram = UserScramCredentialUpsertion(
        name, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), password.encode()
    )
    admin.alter_user_scram_credentials([scram])[name].result(TIMEOUT)

    def constant(words):
        return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", words).upper()

    acls = [
        AclBinding(
            ResourceType[constant(resource)],
            tenant.prefix,
            ResourcePatternType.PREFIXED,
            f"User:{name}",
            "*",
            AclOperation[constant(operation)],
            AclPermissionType.ALLOW,
        )
        for resource, operations in re.findall(r"^allow --(\S+) acme\.prod\. --operation=(\S+)", MANUAL, re.MULTILINE)
        for operation in re.findall(r"\w+", operations)
    ]
    for made in admin.create_acls(acls).values():
        made.result(TIMEOUT)
    return password
