{{/* What syncproof may do in each namespace that it watches. */}}
{{- define "syncproof.rules" -}}
{{- $values := .Values }}
{{- $acts := not $values.reportOnly }}
{{- $sources := compact (list (ternary "" "configmaps" $values.ignoreConfigMaps) (ternary "" "secrets" $values.ignoreSecrets)) }}
{{- $batch := compact (list (ternary "" "cronjobs" $values.ignoreCronJobs) (ternary "" "jobs" $values.ignoreJobs)) -}}
# Reading the objects on the chain from Git to the pod.
- apiGroups: [""]
  resources: [{{ concat $sources (list "events" "persistentvolumeclaims" "pods") | join ", " }}]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list, watch]
{{- with $batch }}
- apiGroups: [batch]
  resources: [{{ join ", " . }}]
  verbs: [get, list, watch]
{{- end }}
- apiGroups: [argoproj.io]
  resources: [applications, appprojects, rollouts]
  verbs: [get, list, watch]
- apiGroups: [spv.no]
  resources: [azurekeyvaultsecrets]
  verbs: [get, list, watch]
- apiGroups: [external-secrets.io]
  resources: [externalsecrets, secretstores]
  verbs: [get, list, watch]
- apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [get, list, watch]
- apiGroups: [bitnami.com]
  resources: [sealedsecrets]
  verbs: [get, list, watch]
- apiGroups: [secrets.hashicorp.com]
  resources: [vaultdynamicsecrets, vaultpkisecrets, vaultstaticsecrets]
  verbs: [get, list, watch]
- apiGroups: [secrets-store.csi.x-k8s.io]
  resources: [secretproviderclasses, secretproviderclasspodstatuses]
  verbs: [get, list, watch]
# Writing reports and Events.
{{ include "syncproof.reportRules" . }}
{{- if and $acts (not $values.webhookUrl) }}
# Restarting workloads.
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [patch]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [patch]
{{- if $values.rbac.evictions }}
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- end }}
{{- if and $values.rbac.runJobs $batch }}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create{{ if not $values.ignoreJobs }}, delete{{ end }}]
{{- end }}
{{- end }}
{{- if has "last-applied" $values.repairs }}
# The last-applied repair. AppProjects are left out, because patching one can remove all of its restrictions.
- apiGroups: [spv.no]
  resources: [azurekeyvaultsecrets]
  verbs: [patch]
- apiGroups: [external-secrets.io]
  resources: [externalsecrets]
  verbs: [patch]
- apiGroups: [secrets-store.csi.x-k8s.io]
  resources: [secretproviderclasses]
  verbs: [patch]
{{- end }}
{{- if and $values.repairs (not (include "syncproof.hubSecret" .)) }}
# Refreshing or syncing an Application, or cleaning its own last-applied annotation.
- apiGroups: [argoproj.io]
  resources: [applications]
  verbs: [patch]
{{- end }}
{{- with $values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "syncproof.reportRules" -}}
- apiGroups: [syncproof.dev]
  resources: [driftreports]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [syncproof.dev]
  resources: [driftreports/status]
  verbs: [update]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{/* Renders a role and its binding. Takes a dict with root, name, rules and, for a Role, namespace. */}}
{{- define "syncproof.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := pick . "name" "namespace" | merge (dict "labels" (include "syncproof.labels" .root | fromYaml)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "syncproof.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "syncproof.clusterRules" -}}
{{ include "syncproof.rules" . }}
- apiGroups: [""]
  resources: [namespaces, nodes]
  verbs: [get, list, watch]
- apiGroups: [external-secrets.io]
  resources: [clustersecretstores]
  verbs: [get, list, watch]
{{- end }}

{{/* A Role can allow reading the Namespace that it is in, and no other. */}}
{{- define "syncproof.namespaceRules" -}}
{{ include "syncproof.rules" . }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}

{{- define "syncproof.stateRules" -}}
# The operator creates the key Secret by server-side apply, so that resourceNames can restrict `create` too.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [syncproof-key]
  verbs: [get, create, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [syncproof]
  verbs: [get, update]
{{- if include "syncproof.hubSecret" . }}
# The reports and Events of the hub's Applications are in the release's namespace.
{{ include "syncproof.reportRules" . }}
{{- end }}
{{- end }}
