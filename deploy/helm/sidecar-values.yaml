# An application with a sidecar that logs in to the gateway. Your own container goes in place of this one.
mode: sidecar
sidecar:
  client: billing
  vertical: prod
  tenant: acme
  secret: billing-tenantry
  containers:
    - name: application
      image: apache/kafka:4.4.0
      command: [/opt/kafka/bin/kafka-console-consumer.sh, --bootstrap-server, "localhost:9092", --topic, orders]
      securityContext:
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
