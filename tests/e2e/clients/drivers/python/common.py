"""What the Python drivers share: the environment, the command line and the stop signal."""

import os
import sys
import threading

BOOTSTRAP = os.environ["KAFKA_BOOTSTRAP"]
LOGIN = os.environ.get("KAFKA_LOGIN")
TOKEN = os.environ.get("KAFKA_TOKEN")
GROUP_PROTOCOL = os.environ["KAFKA_GROUP_PROTOCOL"]


def keyword_settings():
    """Connection settings as kafka-python and aiokafka take them."""
    settings = {"bootstrap_servers": BOOTSTRAP}
    if LOGIN:
        settings |= {
            "security_protocol": "SASL_PLAINTEXT",
            "sasl_mechanism": "PLAIN",
            "sasl_plain_username": LOGIN,
            "sasl_plain_password": TOKEN,
        }
    return settings


def end_of_input():
    """An event that is set once standard input closes."""
    ended = threading.Event()

    def wait():
        while os.read(0, 1):
            pass
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    return ended


def say(*words):
    print(*words, flush=True)


def dispatch(*commands):
    by_name = {command.__name__: command for command in commands}
    return by_name[sys.argv[1]](*sys.argv[2:])
