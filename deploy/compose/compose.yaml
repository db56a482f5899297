# Kafka, a schema registry, the proxy, a sample client, Prometheus and Grafana on one machine.
# docs/deployment.md has the commands. Ports are published on loopback only. Kafka's and the registry's are not
# published: a client that reached them would go round the proxy.
name: tenantry

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    networks: [brokers]

  registry:
    image: apicurio/apicurio-registry-kafkasql:2.6.13.Final
    environment:
      KAFKA_BOOTSTRAP_SERVERS: kafka:9092
      REGISTRY_CCOMPAT_MAX_SUBJECTS: 100000
    networks: [brokers]
    restart: unless-stopped
    depends_on: [kafka]

  tenantry:
    build: ../..
    image: tenantry
    command: [serve, --config, /etc/tenantry/policy.toml]
    environment:
      BILLING_TOKEN: ${BILLING_TOKEN:?put BILLING_TOKEN in .env}
      SHOP_TOKEN: ${SHOP_TOKEN:?put SHOP_TOKEN in .env}
      OPS_TOKEN: ${OPS_TOKEN:?put OPS_TOKEN in .env}
    volumes:
      # The directory, not the file, so that the proxy sees a policy that an editor has replaced.
      - ./policy:/etc/tenantry:ro
    ports:
      - 127.0.0.1:9092-9102:9092-9102
      - 127.0.0.1:9644:9644
      - 127.0.0.1:8081:8081
    networks: [default, brokers]
    # The image's own check passes before Kafka is up, and the client should wait for that too.
    healthcheck:
      test: [CMD, tenantry, health, --ready]
      interval: 5s
      start_period: 2m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on: [kafka]

  client:
    image: apache/kafka:4.4.0
    entrypoint: [bash, /client.sh]
    init: true
    environment:
      BOOTSTRAP: tenantry:19092
      LOGIN: billing-prod-acme
      TOKEN: ${BILLING_TOKEN}
      KAFKA_BIN: /opt/kafka/bin
    volumes:
      - ./client.sh:/client.sh:ro
    restart: unless-stopped
    depends_on:
      tenantry: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put GRAFANA_PASSWORD in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/tenantry.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../monitoring/dashboard.json:/etc/grafana/tenantry.json:ro
    ports:
      - 127.0.0.1:3000:3000

networks:
  brokers: { internal: true }

volumes:
  kafka:
