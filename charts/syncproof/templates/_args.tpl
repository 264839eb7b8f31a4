{{/* The flags of `syncproof run`, as a YAML list. */}}
{{- define "syncproof.args" -}}
{{- $values := .Values }}
{{- $severities := list }}
{{- range $code, $level := $values.severities }}
  {{- $severities = append $severities (printf "%s=%s" $code $level) }}
{{- end }}
{{- $api := include "syncproof.argocdApi" . | fromYaml }}
{{- $hub := $values.hub | default dict }}
{{- $flags := dict
  "argocd-ca-file" (empty $api.ca | ternary "" "/etc/syncproof/argocd/ca.crt")
  "argocd-kubeconfig" (empty $hub.secretName | ternary "" "/etc/syncproof/hub/kubeconfig")
  "argocd-namespaces" $values.argocd.namespaces
  "argocd-selector" $hub.selector
  "argocd-server" $values.argocd.server
  "argocd-token-file" (empty $api.token | ternary "" "/etc/syncproof/argocd/token")
  "auto-reload-all" $values.autoReloadAll
  "enable-csi-integration" $values.enableCSIIntegration
  "evict-fallback" (ternary "" "false" $values.rbac.evictions)
  "ignored-workload-types" (compact (list (ternary "jobs" "" $values.ignoreJobs) (ternary "cronjobs" "" $values.ignoreCronJobs)))
  "is-Argo-Rollouts" $values.isArgoRollouts
  "local-cluster" $values.argocd.localCluster
  "log-format" $values.logFormat
  "log-level" $values.logLevel
  "max-concurrent-rollouts" (int $values.maxConcurrentRollouts | toString)
  "namespace-selector" $values.namespaceSelector
  "namespaces" $values.namespaces
  "namespaces-to-ignore" $values.ignoreNamespaces
  "publish-reports" $hub.publishReports
  "quiet-period" $values.quietPeriod
  "reload-on-create" $values.reloadOnCreate
  "reload-on-delete" $values.reloadOnDelete
  "reload-strategy" $values.reloadStrategy
  "repair" $values.repairs
  "resource-label-selector" $values.resourceLabelSelector
  "resources-to-ignore" (compact (list (ternary "secrets" "" $values.ignoreSecrets) (ternary "configmaps" "" $values.ignoreConfigMaps)))
  "severity" $severities
  "webhook-url" $values.webhookUrl }}
{{- $renames := dict
  "auto" "auto-annotation"
  "configmap" "configmap-annotation"
  "configmap_auto" "configmap-auto-annotation"
  "ignore" "ignore-annotation"
  "match" "search-match-annotation"
  "pausePeriod" "pause-deployment-annotation"
  "pauseTime" "pause-deployment-time-annotation"
  "search" "auto-search-annotation"
  "secret" "secret-annotation"
  "secret_auto" "secret-auto-annotation" }}
{{- range $name, $key := $values.custom_annotations }}
  {{- $_ := set $flags (get $renames $name) $key }}
{{- end }}
{{- $args := $values.reportOnly | ternary (list "--dry-run") (list) }}
{{- range $flag, $value := $flags }}
  {{- if $value }}
    {{- $args = append $args (printf "--%s=%s" $flag (join "," $value)) }}
  {{- end }}
{{- end }}
{{- concat $args ($values.extraArgs | default list) | toYaml }}
{{- end }}

{{/*
The sources of the volume with Argo CD's token and CA. `helm upgrade --reuse-values` from an earlier chart leaves these
values absent.
*/}}
{{- define "syncproof.argocdApi" -}}
{{- with .Values.argocd }}
{{- if .server }}
token:
  secret:
    name: {{ dig "tokenSecret" "name" "" . | required "argocd.server needs argocd.tokenSecret.name" | quote }}
    items: [{key: {{ dig "tokenSecret" "key" "token" . | quote }}, path: token}]
    # Without the token the renders are not checked, but restarts go on.
    optional: true
{{- if dig "caConfigMap" "name" "" . }}
ca:
  configMap:
    name: {{ .caConfigMap.name | quote }}
    items: [{key: {{ dig "caConfigMap" "key" "ca.crt" . | quote }}, path: ca.crt}]
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The Secret with the hub's kubeconfig. Empty unless the release is in a spoke. */}}
{{- define "syncproof.hubSecret" -}}
{{ .Values.hub | default dict | dig "secretName" "" }}
{{- end }}
