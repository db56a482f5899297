apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenantry
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: tenantry }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tenantry }
    spec:
      automountServiceAccountToken: false
      # Service links would set TENANTRY_PORT and the like.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: tenantry }
      containers:
        - name: tenantry
          image: tenantry
          args: [serve, --config, /etc/tenantry/policy/policy.toml, --log-format, json]
          ports:
            - { name: bootstrap, containerPort: 9092 }
            - { name: admin, containerPort: 9644 }
          # Readiness, not this, waits for Kafka: a restart would not bring Kafka back.
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Goes on accepting until the Service has stopped sending connections here.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            # The threads follow the CPU limit. The memory limit must exceed the memory budgets, by default 1,280 MiB.
            limits: { cpu: "2", memory: 1536Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/tenantry/policy, readOnly: true }
            - { name: kafka, mountPath: /etc/tenantry/kafka, readOnly: true }
            - { name: tls, mountPath: /etc/tenantry/tls, readOnly: true }
            - { name: operator, mountPath: /etc/tenantry/operator, readOnly: true }
      volumes:
        - name: policy
          configMap: { name: tenantry-policy }
        - name: kafka
          secret: { secretName: tenantry-kafka, defaultMode: 0440 }
        - name: tls
          secret: { secretName: tenantry-tls, defaultMode: 0440 }
        - name: operator
          secret: { secretName: tenantry-operator, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenantry
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tenantry }
