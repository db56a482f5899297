{{- define "tenantry.name" -}}
{{ .Release.Name | trunc 57 | trimSuffix "-" }}
{{- end }}

{{- define "tenantry.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tenantry.labels" -}}
{{ include "tenantry.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the gateway's and the sidecar's container have in common. */}}
{{- define "tenantry.container" -}}
name: tenantry
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
# Readiness, not this, waits for Kafka: a restart would not bring Kafka back.
livenessProbe:
  httpGet: { path: /healthz, port: tenantry-admin }
  timeoutSeconds: 5
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "tenantry.pod" -}}
automountServiceAccountToken: false
# Service links would set TENANTRY_PORT and the like.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* The gateway's own policy file. JSON's texts and lists are TOML too. */}}
{{- define "tenantry.policy" -}}
{{- $gateway := .Values.gateway -}}
{{- $included := list -}}
{{- range $name, $text := $gateway.policies }}
{{- if hasSuffix ".toml" $name }}{{ $included = append $included $name }}{{ end }}
{{- end -}}
include = {{ toJson $included }}

[cluster.main]
{{- with $gateway.kafka }}
{{- if and (not .secret) (or .mechanism (and .tls .privateCa)) }}
{{- fail "gateway.kafka.secret is empty, and must name the Secret with Kafka's password or ca.crt" }}
{{- end }}
bootstrap = {{ toJson .bootstrap }}
{{- if .tls }}
tls = { {{- if .privateCa }} ca = "../kafka/ca.crt" {{ end -}} }
{{- end }}
{{- if .mechanism }}
sasl = { mechanism = {{ toJson .mechanism }}, username = {{ toJson .username }}, password = { file = "../kafka/password" } }
{{- end }}
{{- end }}

[[listener]]
bind = "0.0.0.0:9092"
advertise = {{ $gateway.advertise | default (printf "%s.%s.svc" (include "tenantry.name" .) .Release.Namespace) | toJson }}
{{- if ne (int $gateway.brokerPorts) 10 }}
broker_ports = "9093-{{ add 9092 $gateway.brokerPorts }}"
{{- end }}
{{- if $gateway.tlsSecret }}
tls = { certificate = "../tls/tls.crt", key = "../tls/tls.key" }
{{- else if $gateway.trustNetwork }}
trust_network = true
{{- else }}
{{- fail "with no gateway.tlsSecret, tokens would cross the network in the clear; give one, or set gateway.trustNetwork" }}
{{- end }}

[admin]
bind = "0.0.0.0:9644"
trust_network = true

[state]
topic = {{ toJson $gateway.stateTopic }}

[audit]

[[operator]]
name = "ops"
role = "admin"
tokens = [{ file = "../operator/token" }]
{{- end }}
