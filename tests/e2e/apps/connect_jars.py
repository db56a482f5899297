from devtools import kafka, maven

# The newest release whose MirrorMaker and file connectors are on Maven Central.
VERSION = "4.3.0"


def classpath():
    artifacts = [f"org.apache.kafka:connect-{name}:{VERSION}" for name in ("runtime", "mirror", "file")]
    return maven.classpath("connect", *artifacts, kafka.SLF4J_SIMPLE)
