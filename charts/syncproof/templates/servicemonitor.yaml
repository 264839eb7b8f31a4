{{- if .Values.serviceMonitor.enabled }}
apiVersion: {{ .Values.serviceMonitor.apiGroup }}/v1
kind: ServiceMonitor
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "syncproof.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Without this, Prometheus would replace each metric's namespace label with the operator's namespace.
      honorLabels: true
      {{- range $field, $value := pick .Values.serviceMonitor "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
