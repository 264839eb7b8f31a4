{{- define "syncproof.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "syncproof.fullname" -}}
{{- $name := include "syncproof.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The name for objects outside the release's namespace. It includes the namespace, as two releases can share a name. */}}
{{- define "syncproof.uniqueName" -}}
{{ include "syncproof.fullname" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "syncproof.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "syncproof.fullname" .) }}
{{- end }}

{{- define "syncproof.selectorLabels" -}}
app.kubernetes.io/name: {{ include "syncproof.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "syncproof.labels" -}}
{{- $own := dict
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63) }}
{{- merge (include "syncproof.selectorLabels" . | fromYaml) (.Values.commonLabels | default dict) $own | toYaml }}
{{- end }}

{{/* The common labels plus extra labels. Takes a list of the root context and the extra labels. */}}
{{- define "syncproof.labelsWith" -}}
{{ merge (dict) (last . | default dict) (include "syncproof.labels" (first .) | fromYaml) | toYaml }}
{{- end }}

{{- define "syncproof.image" -}}
{{- $image := .Values.image }}
{{- $repository := required "set image.repository to the repository that you pushed the image to; see docs/installation.md" $image.repository }}
{{- if $image.digest }}{{ $repository }}@{{ $image.digest }}
{{- else }}{{ $repository }}:{{ $image.tag | default .Chart.AppVersion | toJson | trimAll "\"" }}
{{- end }}
{{- end }}
