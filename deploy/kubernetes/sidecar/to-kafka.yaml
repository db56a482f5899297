# A pod whose sidecar logs in to Kafka with an account that is limited to the prefix "acme.prod.".
# The application uses localhost:9092 with no login, and never sees the secret. Needs Kubernetes 1.29 or later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: billing }
  template:
    metadata:
      labels: { app.kubernetes.io/name: billing }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: tenantry
          image: registry.example.com/tenantry:0.1.0
          # Makes it a sidecar, which starts before the application and stops after it.
          restartPolicy: Always
          env:
            - { name: TENANTRY_BOOTSTRAP, value: "kafka.example.com:9093" }
            - { name: TENANTRY_CLIENT, value: billing }
            - { name: TENANTRY_VERTICAL, value: prod }
            - { name: TENANTRY_TENANT, value: acme }
            - { name: TENANTRY_SASL_USERNAME, value: billing-prod-acme }
            - { name: TENANTRY_SASL_PASSWORD_FILE, value: /etc/tenantry/login/password }
            - { name: TENANTRY_TLS_CA, value: /etc/tenantry/login/ca.crt }
            - { name: TENANTRY_ADMIN_BIND, value: "0.0.0.0:9644" }
            - { name: TENANTRY_LOG_FORMAT, value: json }
          ports:
            - { name: tenantry-admin, containerPort: 9644 }
          # There is no readiness probe, which would take the application out of service whenever Kafka is down.
          startupProbe:
            httpGet: { path: /healthz, port: tenantry-admin }
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: tenantry-admin }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            # Above one namespace's share of the memory budgets, by default 480 MiB.
            limits: { memory: 640Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: login, mountPath: /etc/tenantry/login, readOnly: true }
      containers:
        # Your application goes here.
        - name: application
          image: apache/kafka:4.4.0
          command: [/opt/kafka/bin/kafka-console-consumer.sh, --bootstrap-server, "localhost:9092", --topic, orders]
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - name: login
          secret: { secretName: billing-kafka, defaultMode: 0440 }
