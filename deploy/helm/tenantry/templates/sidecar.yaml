{{- if eq .Values.mode "sidecar" }}
{{- $sidecar := .Values.sidecar }}
{{- $env := dict "TENANTRY_BOOTSTRAP" $sidecar.bootstrap "TENANTRY_CLIENT" $sidecar.client }}
{{- $_ := merge $env (dict "TENANTRY_VERTICAL" $sidecar.vertical "TENANTRY_TENANT" $sidecar.tenant) }}
{{- $_ = merge $env (dict "TENANTRY_ADMIN_BIND" "0.0.0.0:9644" "TENANTRY_LOG_FORMAT" "json") }}
{{- if eq $sidecar.upstream "gateway" }}
{{- $_ = set $env "TENANTRY_CLIENT_TOKEN_FILE" "/etc/tenantry/login/token" }}
{{- else }}
{{- $login := printf "%s-%s-%s" $sidecar.client $sidecar.vertical $sidecar.tenant }}
{{- $_ = set $env "TENANTRY_SASL_USERNAME" ($sidecar.username | default $login) }}
{{- $_ = set $env "TENANTRY_SASL_PASSWORD_FILE" "/etc/tenantry/login/password" }}
{{- end }}
{{- if $sidecar.tls }}
{{- $_ = set $env "TENANTRY_TLS" "true" }}
{{- if $sidecar.privateCa }}{{ $_ = set $env "TENANTRY_TLS_CA" "/etc/tenantry/login/ca.crt" }}{{ end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenantry.name" . }}
  labels: {{- include "tenantry.labels" . | nindent 4 }}
spec:
  replicas: {{ $sidecar.replicas }}
  selector:
    matchLabels: {{- include "tenantry.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tenantry.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "tenantry.pod" . | nindent 6 }}
      initContainers:
        - {{- include "tenantry.container" . | nindent 10 }}
          # Makes it a sidecar, which starts before the application and stops after it.
          restartPolicy: Always
          env:
            {{- range $name, $value := mergeOverwrite $env $sidecar.env }}
            - { name: {{ quote $name }}, value: {{ toString $value | quote }} }
            {{- end }}
          ports:
            - { name: tenantry-admin, containerPort: 9644 }
          # There is no readiness probe, which would take the application out of service whenever Kafka is down.
          startupProbe:
            httpGet: { path: /healthz, port: tenantry-admin }
            periodSeconds: 1
            failureThreshold: 30
          resources: {{ toJson $sidecar.resources }}
          volumeMounts:
            - { name: tenantry-login, mountPath: /etc/tenantry/login, readOnly: true }
      {{- if not $sidecar.containers }}{{ fail "sidecar.containers is empty; give your application's" }}{{ end }}
      containers: {{ toJson $sidecar.containers }}
      volumes:
        - name: tenantry-login
          secret: { secretName: {{ quote $sidecar.secret }}, defaultMode: 0440 }
        {{- range $sidecar.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
