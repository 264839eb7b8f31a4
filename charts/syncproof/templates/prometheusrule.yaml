{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: syncproof
      rules:
        {{- include "syncproof.alerts" . | trim | default "[]" | nindent 8 }}
{{- end }}
