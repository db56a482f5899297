#!/usr/bin/env bash
# Writes an order each second with Kafka's own tools, and prints those that it reads back.
set -euo pipefail

settings=$(mktemp)
cat >"$settings" <<END
security.protocol=SASL_PLAINTEXT
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="$LOGIN" password="$TOKEN";
END

tool() {
  "$KAFKA_BIN/kafka-$1.sh" --bootstrap-server "$BOOTSTRAP" --command-config "$settings" --topic orders "${@:2}"
}

tool topics --create --if-not-exists --partitions 3
while date -u '+order placed at %T'; do sleep 1; done | tool console-producer &
tool console-consumer --group invoicing --from-beginning
