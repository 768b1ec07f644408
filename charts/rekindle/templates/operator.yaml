{{- $name := include "rekindle.name" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "rekindle.metadata" (list . "" .Release.Namespace) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "rekindle.metadata" (list . "-settings" .Release.Namespace) }}
data:
  settings.json: |
    {{- include "rekindle.settings" . | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ include "rekindle.metadata" (list . "" .Release.Namespace) }}
  {{- with .Values.service.annotations }}
  annotations: {{- include "rekindle.strings" . | indent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "rekindle.selector" . | nindent 4 }}
  ports:
    - {name: connect, port: 15002, targetPort: connect, appProtocol: tls}
---
# Apart from the gateway's, so that exposing that exposes nothing else.
apiVersion: v1
kind: Service
{{ include "rekindle.metadata" (list . "-metrics" .Release.Namespace) }}
spec:
  selector: {{- include "rekindle.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: https}
    - {name: http, port: 8080, targetPort: http}
---
# For an Ingress, behind a proxy that signs people in.
apiVersion: v1
kind: Service
{{ include "rekindle.metadata" (list . "-console" .Release.Namespace) }}
spec:
  selector: {{- include "rekindle.selector" . | nindent 4 }}
  ports:
    - {name: console, port: 443, targetPort: https, appProtocol: https}
---
apiVersion: apps/v1
kind: Deployment
{{ include "rekindle.metadata" (list . "" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  # A new pod stands by before an old one hands over.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "rekindle.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rekindle.selector" . | nindent 8 }}
        {{- include "rekindle.strings" .Values.podLabels | indent 8 }}
      annotations:
        rekindle.dev/settings: {{ include "rekindle.settings" . | sha256sum }}
        {{- include "rekindle.strings" .Values.podAnnotations | indent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "rekindle.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $key, $value := dict "imagePullSecrets" (include "rekindle.pullSecrets" .Values.image.pullSecrets | fromJsonArray) | merge (pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName") }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ printf "%s:%v" (include "rekindle.image" (list . .Values.image.repository)) (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [operator, --settings, /etc/rekindle/settings.json]
          env:
            - {name: REKINDLE_LOG, value: {{ .Values.log | quote }}}
            - {name: TOKIO_WORKER_THREADS, value: {{ .Values.threads | quote }}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: connect, containerPort: 15002}
            - {name: https, containerPort: 8443}
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/rekindle, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: {{ $name }}-settings}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "rekindle.metadata" (list . "" .Release.Namespace) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "rekindle.selector" . | nindent 6 }}
