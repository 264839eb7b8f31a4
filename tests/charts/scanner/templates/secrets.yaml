{{- if not .Values.tls.existingSecret }}
{{- $ca := genCA "scanner-ca" 3650 }}
{{- $leaf := genSignedCert "scanner" nil (list (printf "%s-api" .Release.Name)) 365 $ca }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-tls
  {{- include "scanner.labels" . | nindent 2 }}
  {{- if .Values.hooks }}{{ include "scanner.hook" . | nindent 2 }}{{ end }}
data:
  {{- range $key, $value := dict "ca.crt" $ca.Cert "ca.key" $ca.Key "tls.crt" $leaf.Cert "tls.key" $leaf.Key }}
  {{ $key }}: {{ include "scanner.kept" (list $ "tls" $key) | default (b64enc $value) }}
  {{- end }}
{{- end }}
{{- if not .Values.database.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-db
  {{- include "scanner.labels" . | nindent 2 }}
  {{- if .Values.hooks }}{{ include "scanner.hook" . | nindent 2 }}{{ end }}
data:
  password: {{ include "scanner.kept" (list . "db" "password") | default (randAlphaNum 24 | b64enc) }}
{{- end }}
{{- if not .Values.admin.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-htpasswd
  {{- include "scanner.labels" . | nindent 2 }}
data:
  htpasswd: {{ include "scanner.kept" (list . "htpasswd" "htpasswd") | default (htpasswd "admin" (randAlphaNum 16) | b64enc) }}
{{- end }}
{{- if not .Values.token.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-token
  {{- include "scanner.labels" . | nindent 2 }}
data:
  token: {{ include "scanner.kept" (list . "token" "token") | default (randAlphaNum 32 | b64enc) }}
  issuer: {{ b64enc "scanner" }}
{{- end }}
