{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "syncproof.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: metrics
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        {{- range .Values.networkPolicy.apiServerPorts }}
        - port: {{ . }}
        {{- end }}
      {{- with .Values.networkPolicy.apiServerTo }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # Allow DNS, because some clusters give pods the API server's address as a host name.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- with .Values.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
