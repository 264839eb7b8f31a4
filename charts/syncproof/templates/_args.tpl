{{/* The flags of `syncproof run`, as a YAML list. */}}
{{- define "syncproof.args" -}}
{{- $values := .Values }}
{{- $severities := list }}
{{- range $code, $level := $values.severities }}
  {{- $severities = append $severities (printf "%s=%s" $code $level) }}
{{- end }}
{{- $flags := dict
  "argocd-namespaces" $values.argocd.namespaces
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
