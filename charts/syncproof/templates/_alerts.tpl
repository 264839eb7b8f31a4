{{/* Renders one alerting rule. Takes a dict with root, name, expr, summary and description. */}}
{{- define "syncproof.alert" -}}
{{- $rules := .root.Values.prometheusRule }}
{{- $alert := get $rules.alerts .name | default dict }}
{{- if $alert.enabled }}
- alert: {{ .name }}
  expr: |-
    {{- .expr | trim | nindent 4 }}
  for: {{ $alert.for }}
  labels:
    {{- merge (dict "severity" $alert.severity) ($rules.alertLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    summary: {{ .summary | quote }}
    description: {{ .description | quote }}
    {{- if $rules.runbookUrl }}
    runbook_url: {{ printf "%s#%s" $rules.runbookUrl (lower .name) | quote }}
    {{- else }}
    runbook: docs/metrics-and-alerts.md#{{ lower .name }}
    {{- end }}
{{- end }}
{{- end }}

{{/*
The expression of a drift alert. It returns one series per object. If more than groupAbove objects of one kind have the
same reason, it returns one series for the group instead. A group covers the whole cluster for the reasons in $shared,
which tend to have a cluster-wide cause, and one namespace for the other reasons. An object whose own alert began at
least lookBack before the group keeps that alert.

A condition is left out if its cause alerts. A duplicate, which is the same cause on another object, still counts
towards a group.

The result has no label for the reason or the replica, so a change of either does not reset `for`. lookBack covers the
gap in the metrics during a change of leader.
*/}}
{{- define "syncproof.driftExpr" -}}
{{- $series := printf "max by (namespace, kind, name, app, reason) (\n    max_over_time(syncproof_condition{%s%%s}[%s])\n    unless on (namespace, kind, name)\n    max_over_time(syncproof_condition_covered{%s%%s}[%s]))" .selector .lookBack .covered .lookBack }}
{{- $objects := printf $series "" "" }}
{{- $shared := "LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale" }}
{{- $wide := printf "count by (kind, reason) (%s) > %d" (printf $series (printf ", reason=~%q" $shared) ", role=\"effect\"") (int .groupAbove) }}
{{- $local := printf "count by (namespace, kind, reason) (%s) > %d" (printf $series (printf ", reason!~%q" $shared) ", role=\"effect\"") (int .groupAbove) }}
{{- $own := printf "ALERTS{alertname=%q}" .name }}
max by (namespace, kind, name, app) (
  {{ $objects }}
  unless on (kind, reason)
  {{ $wide }}
  unless on (namespace, kind, reason)
  {{ $local }}
  or
  {{ $objects }}
  and on (namespace, kind, name) {{ $own }}
  and on (namespace, kind, name) {{ $own }} offset {{ .lookBack }}
)
or max by (kind) (
  {{ $wide }}
)
or max by (namespace, kind) (
  {{ $local }}
)
{{- end }}

{{/* Counts only the leader's watches. An API server outage fails every watch, but should raise only SyncproofNoLeader. */}}
{{- define "syncproof.watchExpr" -}}
{{- $watches := printf "max by (resource, scope) (syncproof_watch_failing{%s} == 1 and on (instance) syncproof_leader{%s} == 1)" .job .job }}
{{- $group := printf "count(%s) > %d" $watches (int .groupAbove) }}
(
  {{ $watches }}
  unless on ()
  {{ $group }}
)
or {{ $group }}
{{- end }}

{{- define "syncproof.alerts" -}}
{{- $rules := .Values.prometheusRule }}
{{- $job := printf "job=%q" (include "syncproof.fullname" .) }}
{{- $drift := dict
  "SyncBlocked" "changes in Git cannot be applied to the cluster"
  "SyncUnsafe" "the next sync would replace generated values or delete a volume"
  "SecretDrifted" "a Secret is missing, is out of date, or has the wrong content"
  "PodsStale" "pods run with old values"
  "RolloutUnproven" "pods may not run what was synced" }}
{{- $contexts := include "syncproof.hubSecret" . | empty | ternary "" "{{ if eq $labels.kind `Application` }} --context ARGOCD_CLUSTER --destination-context THIS_CLUSTER{{ end }}" }}
{{- $levels := dict }}
{{- $alerting := list }}
{{- range $type, $_ := $drift }}
  {{- $alert := get $rules.alerts (print "Syncproof" $type) | default dict }}
  {{- $_ := set $levels $type (eq (get $alert "findings") "critical" | ternary "critical" "warning|critical") }}
  {{- if $alert.enabled }}
    {{- $alerting = append $alerting (printf "%s/%s" $type (eq (get $levels $type) "critical" | ternary "critical" ".*")) }}
  {{- end }}
{{- end }}
{{- range $type, $meaning := $drift }}
  {{- $name := print "Syncproof" $type }}
  {{- $selector := printf "%s, type=%q, severity=~%q" $job $type (get $levels $type) }}
  {{- $covered := printf "%s, type=%q, cause=~%q" $job $type (join "|" $alerting) }}
  {{- include "syncproof.alert" (dict "root" $ "name" $name
    "expr" (include "syncproof.driftExpr" (dict "name" $name "selector" $selector "covered" $covered "groupAbove" $rules.groupAbove "lookBack" $rules.lookBack))
    "summary" (print "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: " $meaning)
    "description" (print "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}" $contexts "{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}")) }}
{{- end }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofDown"
  "expr" (printf "absent(up{%s} == 1)" $job)
  "summary" (printf "No replica of %s can be scraped" (include "syncproof.fullname" .))
  "description" "No drift alert can fire, and rotated values may not reach the pods.") }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofNoLeader"
  "expr" (printf "max by (job) (syncproof_leader{%s}) == 0" $job)
  "summary" "No replica of {{ $labels.job }} is the leader"
  "description" "Nothing is checked or restarted until a replica holds the Lease. The log says why no replica holds it.") }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofWatchFailing"
  "expr" (include "syncproof.watchExpr" (dict "job" $job "groupAbove" $rules.groupAbove))
  "summary" "{{ if $labels.resource }}syncproof cannot watch {{ $labels.resource }}{{ with $labels.scope }} in {{ . }}{{ end }}{{ else }}{{ $value }} watches of syncproof are failing{{ end }}"
  "description" "Conditions that depend on a failing watch are Unknown, and raise no other alert.") }}
{{- $writes := printf "sum by (job) (increase(syncproof_writes_total{%s, object=\"report\", result=%%q}[5m])) > 0" $job }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofReportsFailing"
  "expr" (printf "%s\nunless\n%s" (printf $writes "failure") (printf $writes "success"))
  "summary" "{{ $labels.job }} cannot store its reports"
  "description" "Reports are out of date, and new baselines would not survive a change of leader.") }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofReleasesOverlap"
  "expr" (printf "sum by (job) (syncproof_standing_back{%s}) > 0" $job)
  "summary" "{{ $labels.job }} leaves {{ $value }} objects to another release of syncproof"
  "description" "Two releases watch the same namespace. The log names the other release.") }}
{{- $ofLeader := printf "max by (job) (%%s{%s} and on (instance) syncproof_leader{%s} == 1) == 0" $job $job }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofHubLinkDown"
  "expr" (printf $ofLeader "syncproof_hub_up")
  "summary" "The link from {{ $labels.job }} to its hub is down"
  "description" "The checks of the hub's Applications are Unknown, or their reports are not published. Restarts go on. The log has the cause.") }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofHubHasNoApps"
  "expr" (printf $ofLeader "syncproof_hub_applications")
  "summary" "No Application on the hub deploys to the cluster of {{ $labels.job }}"
  "description" "--local-cluster is probably wrong, so no app is checked. The log lists the hub's destinations.") }}
{{- include "syncproof.alert" (dict "root" . "name" "SyncproofSpokeSilent"
  "expr" (printf "count by (job) (count by (job, namespace, name) (syncproof_condition{%s, reason=\"SpokeSilent\"}))" $job)
  "summary" "The reports of {{ $value }} apps are no longer published by their clusters"
  "description" "The column CLUSTER shows which: kubectl get drift -A") }}
{{- end }}
