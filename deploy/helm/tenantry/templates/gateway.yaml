{{- if eq .Values.mode "gateway" }}
{{- $gateway := .Values.gateway }}
{{- $secrets := dict "kafka" $gateway.kafka.secret "tls" $gateway.tlsSecret "operator" $gateway.operatorSecret }}
{{- range $gateway.secrets }}{{ $_ := set $secrets (printf "secrets/%s" .) . }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tenantry.name" . }}-policy
  labels: {{- include "tenantry.labels" . | nindent 4 }}
data:
  policy.toml: {{ include "tenantry.policy" . | toJson }}
  {{- range $name, $text := $gateway.policies }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenantry.name" . }}
  labels: {{- include "tenantry.labels" . | nindent 4 }}
spec:
  replicas: {{ $gateway.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "tenantry.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tenantry.labels" . | nindent 8 }}
      annotations:
        # A reload cannot change these two, so a change of either restarts the pods.
        tenantry/restart-on: {{ printf "%v %s" $gateway.brokerPorts $gateway.stateTopic | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "tenantry.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tenantry.selector" . | nindent 14 }}
      containers:
        - {{- include "tenantry.container" . | nindent 10 }}
          args: [serve, --config, /etc/tenantry/policy/policy.toml, --log-format, json]
          ports:
            - { name: bootstrap, containerPort: 9092 }
            - { name: tenantry-admin, containerPort: 9644 }
          readinessProbe:
            httpGet: { path: /readyz, port: tenantry-admin }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Goes on accepting until the Service has stopped sending connections here.
            preStop:
              sleep: { seconds: 5 }
          resources: {{ toJson $gateway.resources }}
          volumeMounts:
            - { name: policy, mountPath: /etc/tenantry/policy, readOnly: true }
            {{- range $folder, $secret := $secrets }}
            {{- if $secret }}
            - { name: secret-{{ sha256sum $folder | trunc 12 }}, mountPath: {{ printf "/etc/tenantry/%s" $folder | quote }}, readOnly: true }
            {{- end }}
            {{- end }}
      volumes:
        - name: policy
          configMap: { name: {{ include "tenantry.name" . }}-policy }
        {{- range $folder, $secret := $secrets }}
        {{- if $secret }}
        - name: secret-{{ sha256sum $folder | trunc 12 }}
          secret: { secretName: {{ quote $secret }}, defaultMode: 0440 }
        {{- end }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tenantry.name" . }}
  labels: {{- include "tenantry.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tenantry.selector" . | nindent 6 }}
{{- end }}
