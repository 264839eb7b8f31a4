apiVersion: v1
kind: Service
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "syncproof.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 9090
      targetPort: metrics
