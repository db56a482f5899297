# "gateway" runs replicas behind a Service. "sidecar" runs an application with a proxy of its own in each pod.
mode: gateway

image:
  repository: registry.example.com/tenantry
  tag: "" # the chart's appVersion
imagePullSecrets: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

gateway:
  replicas: 3
  kafka:
    bootstrap: ["kafka.example.com:9093"]
    # A Secret with ca.crt for TLS, and password for SASL. With neither of those it may be "".
    secret: tenantry-kafka
    tls: true
    # Its ca.crt is used in place of the system's authorities.
    privateCa: true
    # "" for no SASL.
    mechanism: SCRAM-SHA-512
    username: tenantry
  # The name that clients use. By default, the Service's within the cluster.
  advertise: ""
  # One port for each broker, from 9093 on.
  brokerPorts: 10
  # A Secret of type kubernetes.io/tls. To take tokens in the clear, make it "" and set trustNetwork.
  tlsSecret: tenantry-tls
  trustNetwork: false
  # A Secret whose key "token" is the first operator's.
  operatorSecret: tenantry-operator
  stateTopic: _tenantry
  # More policy files, by name. A change is reloaded in place.
  policies: {}
  # More Secrets, which those files name as "../secrets/NAME/KEY".
  secrets: []
  service:
    type: ClusterIP
    annotations: {}
  # Only this namespace may reach the admin port, which has no TLS. Operators use `kubectl port-forward`.
  monitoringNamespace: monitoring
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    # The threads follow the CPU limit. The memory limit must exceed the memory budgets, by default 1,280 MiB.
    limits: { cpu: "2", memory: 1536Mi }

sidecar:
  replicas: 2
  # "gateway" logs in to a Tenantry gateway. "kafka" logs in to Kafka, with an account that is limited to the prefix.
  upstream: gateway
  bootstrap: tenantry.tenantry.svc:9092
  client: billing
  vertical: prod
  tenant: acme
  # For Kafka. By default, the client's full login.
  username: ""
  # A Secret with token for a gateway or password for Kafka, and with ca.crt.
  secret: billing-tenantry
  tls: true
  privateCa: true
  # Any other TENANTRY_ variables.
  env: {}
  resources:
    requests: { cpu: 50m, memory: 32Mi }
    # Above one namespace's share of the memory budgets, by default 480 MiB.
    limits: { memory: 640Mi }
  # The application's own, as in a pod. It uses localhost:9092 with no login, and never sees the secret.
  containers: []
  volumes: []
