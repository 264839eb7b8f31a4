{{- if .Values.rbac.create }}
{{- $name := include "syncproof.uniqueName" . }}
{{- include "syncproof.grant" (dict "root" . "name" (printf "%s-state" (include "syncproof.fullname" .)) "namespace" .Release.Namespace "rules" (include "syncproof.stateRules" .)) }}
{{- range .Values.namespaces }}
{{- include "syncproof.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "syncproof.namespaceRules" $)) }}
{{- else }}
{{- include "syncproof.grant" (dict "root" $ "name" $name "rules" (include "syncproof.clusterRules" $)) }}
{{- end }}
{{- end }}
{{- if .Values.rbac.aggregateToView }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "syncproof.uniqueName" . }}:view
  labels:
    {{- include "syncproof.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 4 }}
rules:
  - apiGroups: [syncproof.dev]
    resources: [driftreports]
    verbs: [get, list, watch]
{{- end }}
