{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "syncproof.selectorLabels" . | nindent 6 }}
{{- end }}
