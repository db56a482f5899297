{{- if eq .Values.mode "gateway" }}
{{- $gateway := .Values.gateway }}
# A port means the same broker on every replica, so any replica may take any connection.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tenantry.name" . }}
  labels: {{- include "tenantry.labels" . | nindent 4 }}
  annotations: {{ toJson $gateway.service.annotations }}
spec:
  type: {{ $gateway.service.type }}
  selector: {{- include "tenantry.selector" . | nindent 4 }}
  ports:
    - { name: bootstrap, port: 9092 }
    {{- range until (int $gateway.brokerPorts) }}
    - { name: broker-{{ . }}, port: {{ add 9093 . }} }
    {{- end }}
---
# Apart from the clients' Service, so that exposing that one does not expose the console and the metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tenantry.name" . }}-admin
  labels: {{- include "tenantry.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "tenantry.selector" . | nindent 4 }}
  ports:
    - { name: admin, port: 9644 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tenantry.name" . }}
  labels: {{- include "tenantry.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tenantry.selector" . | nindent 6 }}
  ingress:
    - ports:
        - { port: 9092, endPort: {{ add 9092 $gateway.brokerPorts }} }
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: {{ quote $gateway.monitoringNamespace }} }
      ports:
        - { port: 9644 }
{{- end }}
