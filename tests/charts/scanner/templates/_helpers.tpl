{{/* A key of a live Secret, still in base64, or nothing. Takes the root context, the Secret's suffix and the key. */}}
{{- define "scanner.kept" -}}
{{- $root := index . 0 -}}
{{- $live := lookup "v1" "Secret" $root.Release.Namespace (printf "%s-%s" $root.Release.Name (index . 1)) -}}
{{- dig "data" (index . 2) "" $live -}}
{{- end -}}

{{- define "scanner.labels" -}}
labels:
  app.kubernetes.io/instance: {{ .Release.Name }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "scanner.hook" -}}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
{{- end -}}

{{- define "scanner.restart" -}}
annotations:
  syncproof.dev/restart: {{ .Values.restart | quote }}
{{- end -}}

{{- define "scanner.databaseSecret" -}}
{{ .Values.database.existingSecret | default (printf "%s-db" .Release.Name) }}
{{- end -}}
