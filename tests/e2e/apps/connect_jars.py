from devtools import kafka, maven

# The newest release whose MirrorMaker and file connectors are on Maven Central.
VERSION = "4.3.0"


def classpath():
    artifacts = [f"org.apache.kafka:connect-{name}:{VERSION}" for name in ("runtime", "mirror", "file")]
    return maven.classpath("connect", *artifacts, kafka.SLF4J_SIMPLE)


def debezium_classpath():
    """Debezium 3.3 is built for Connect 4.1, and does not start on 4.4."""
    artifacts = ["org.apache.kafka:connect-runtime:4.1.0", "io.debezium:debezium-connector-postgres:3.3.1.Final"]
    return maven.classpath("debezium", *artifacts, kafka.SLF4J_SIMPLE)
