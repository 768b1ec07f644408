{{- $name := include "rekindle.name" . -}}
{{- $service := printf "%s-metrics.%s.svc" $name .Release.Namespace -}}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rekindle.metadata" (list $ "" $.Release.Namespace) }}
    {{- include "rekindle.strings" .labels | indent 4 }}
spec:
  selector:
    matchLabels: {{- include "rekindle.selector" $ | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .interval | quote }}
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: {{ .serverName | default $service | quote }}
        ca:
          configMap: {name: {{ $name }}-gateway, key: ca.crt}
      # Every replica gives the leader's series. As one target, they are counted once and outlast each pod.
      relabelings:
        - {action: replace, targetLabel: __address__, replacement: "{{ $service }}:8443"}
        - {action: labeldrop, regex: pod|container|node|namespace}
{{- end }}
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rekindle.metadata" (list . "" .Release.Namespace) }}
    {{- include "rekindle.strings" .Values.metrics.alerts.labels | indent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- with .Values.metrics.dashboards }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "rekindle.metadata" (list $ "-dashboards" (.namespace | default $.Release.Namespace)) }}
    {{- include "rekindle.strings" .labels | indent 4 }}
  {{- with .annotations }}
  annotations: {{- include "rekindle.strings" . | indent 4 }}
  {{- end }}
data:
  {{- ($.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
{{- end }}
