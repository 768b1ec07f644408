{{- define "rekindle.name" -}}
{{- ternary .Release.Name (printf "%s-rekindle" .Release.Name) (contains "rekindle" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "rekindle.selector" -}}
app.kubernetes.io/name: rekindle
rekindle.dev/release: {{ include "rekindle.name" . }}
{{- end }}

{{/* The metadata of an object: (list $ suffix namespace). An empty namespace is for a cluster-scoped one. */}}
{{- define "rekindle.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "rekindle.name" $root }}{{ index . 1 }}
  {{- with index . 2 }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "rekindle.selector" $root | nindent 4 }}
{{- end }}

{{/* Gives a role to the operator: (list $ suffix namespace roleKind roleName). */}}
{{- define "rekindle.binding" -}}
{{- $root := index . 0 -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if index . 2 }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
{{ include "rekindle.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 3 }}, name: {{ index . 4 | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "rekindle.name" $root }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}

{{/* A map whose values are all strings, as labels and annotations must be. */}}
{{- define "rekindle.strings" -}}
{{- range $key, $value := . }}
{{ $key | quote }}: {{ $value | quote }}
{{- end }}
{{- end }}

{{/* An image, from image.registry unless it names its own: (list $ image). */}}
{{- define "rekindle.image" -}}
{{- $registry := (first .).Values.image.registry | default "" | trimSuffix "/" -}}
{{- if and $registry (not (regexMatch "^([^/]*[.:][^/]*|localhost)/" (last .))) }}{{ $registry }}/{{ end }}{{ last . }}
{{- end }}

{{/* A pod's imagePullSecrets, as JSON, from names or from entries that have one. */}}
{{- define "rekindle.pullSecrets" -}}
{{- $secrets := list -}}
{{- range . }}{{ $secrets = append $secrets (ternary (dict "name" .) . (kindIs "string" .)) }}{{ end -}}
{{- toJson $secrets -}}
{{- end }}

{{- define "rekindle.defaults" -}}
{{- $defaults := omit .Values.defaults "pullSecrets" | deepCopy -}}
{{- $_ := set $defaults "bounds" dict -}}
{{- range $key, $bound := .Values.bounds }}{{ if $bound }}{{ $_ := set $defaults.bounds $key $bound }}{{ end }}{{ end -}}
{{- $_ := set $defaults.runtime "image" (include "rekindle.image" (list . $defaults.runtime.image)) -}}
{{- with .Values.defaults.pullSecrets -}}
{{- $role := printf `{"podTemplate": {"spec": {"imagePullSecrets": %s}}}` (include "rekindle.pullSecrets" .) -}}
{{- $_ := merge $defaults.runtime (dict "driver" (fromJson $role) "executors" (fromJson $role)) -}}
{{- end -}}
{{- toJson $defaults -}}
{{- end }}

{{- define "rekindle.settings" -}}
{{- $name := include "rekindle.name" . -}}
{{- $release := dict "namespace" .Release.Namespace "name" $name "driverRole" (printf "%s-driver" $name) "networkPolicies" .Values.networkPolicies -}}
{{- $settings := pick .Values "watchNamespaces" "tls" "console" "limits" "records" "sessions" -}}
{{- $_ := set $settings "release" $release -}}
{{- $_ := set $settings "defaults" (include "rekindle.defaults" . | fromJson) -}}
{{- $_ := set $settings "metrics" (pick .Values.metrics "public" "spark") -}}
{{- toPrettyJson $settings -}}
{{- end }}

{{/* Binds an admission policy, in the namespaces that this release serves: (list $ suffix). */}}
{{- define "rekindle.policyBinding" -}}
{{- $root := index . 0 -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "rekindle.metadata" (append . "") }}
spec:
  policyName: {{ include "rekindle.name" $root }}{{ index . 1 }}
  validationActions: [Deny]
  {{- with $root.Values.watchNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- end }}
