# Generated from the chart by hack/alert-rules. Scrape syncproof with honor_labels: true.
groups:
  - name: syncproof
    rules:
      - alert: SyncproofPodsStale
        expr: |-
          max by (namespace, kind, name, app) (
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            unless on (kind, reason)
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            unless on (namespace, kind, reason)
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            or
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            and on (namespace, kind, name) ALERTS{alertname="SyncproofPodsStale"}
            and on (namespace, kind, name) ALERTS{alertname="SyncproofPodsStale"} offset 2m
          )
          or max by (kind) (
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
          or max by (namespace, kind) (
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="PodsStale", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="PodsStale", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: pods run with old values"
          description: "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}"
          runbook: docs/metrics-and-alerts.md#syncproofpodsstale
      - alert: SyncproofRolloutUnproven
        expr: |-
          max by (namespace, kind, name, app) (
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            unless on (kind, reason)
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            unless on (namespace, kind, reason)
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            or
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            and on (namespace, kind, name) ALERTS{alertname="SyncproofRolloutUnproven"}
            and on (namespace, kind, name) ALERTS{alertname="SyncproofRolloutUnproven"} offset 2m
          )
          or max by (kind) (
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
          or max by (namespace, kind) (
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="RolloutUnproven", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="RolloutUnproven", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: pods may not run what was synced"
          description: "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}"
          runbook: docs/metrics-and-alerts.md#syncproofrolloutunproven
      - alert: SyncproofSecretDrifted
        expr: |-
          max by (namespace, kind, name, app) (
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            unless on (kind, reason)
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            unless on (namespace, kind, reason)
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            or
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSecretDrifted"}
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSecretDrifted"} offset 2m
          )
          or max by (kind) (
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
          or max by (namespace, kind) (
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SecretDrifted", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SecretDrifted", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: a Secret is missing, is out of date, or has the wrong content"
          description: "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}"
          runbook: docs/metrics-and-alerts.md#syncproofsecretdrifted
      - alert: SyncproofSyncBlocked
        expr: |-
          max by (namespace, kind, name, app) (
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            unless on (kind, reason)
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            unless on (namespace, kind, reason)
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            or
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSyncBlocked"}
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSyncBlocked"} offset 2m
          )
          or max by (kind) (
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
          or max by (namespace, kind) (
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncBlocked", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncBlocked", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: changes in Git cannot be applied to the cluster"
          description: "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}"
          runbook: docs/metrics-and-alerts.md#syncproofsyncblocked
      - alert: SyncproofSyncUnsafe
        expr: |-
          max by (namespace, kind, name, app) (
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            unless on (kind, reason)
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            unless on (namespace, kind, reason)
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
            or
            max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*"}[2m]))
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSyncUnsafe"}
            and on (namespace, kind, name) ALERTS{alertname="SyncproofSyncUnsafe"} offset 2m
          )
          or max by (kind) (
            count by (kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical", reason=~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
          or max by (namespace, kind) (
            count by (namespace, kind, reason) (max by (namespace, kind, name, app, reason) (
              max_over_time(syncproof_condition{job="syncproof", type="SyncUnsafe", severity=~"warning|critical", reason!~"LastAppliedPoisoned|RefreshOverdue|SyncNotRetried|VaultSyncStale"}[2m])
              unless on (namespace, kind, name)
              max_over_time(syncproof_condition_covered{job="syncproof", type="SyncUnsafe", cause=~"PodsStale/.*|RolloutUnproven/.*|SecretDrifted/.*|SyncBlocked/.*|SyncUnsafe/.*", role="effect"}[2m]))) > 5
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.name }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ else }}{{ $value }} {{ $labels.kind }} objects{{ with $labels.namespace }} in {{ . }}{{ end }} at once{{ end }}: the next sync would replace generated values or delete a volume"
          description: "{{ if $labels.name }}For the cause and the fix: syncproof explain {{ $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ else }}They share a reason, so look for one cause: kubectl get drift -A -o wide{{ end }}"
          runbook: docs/metrics-and-alerts.md#syncproofsyncunsafe
      - alert: SyncproofDown
        expr: |-
          absent(up{job="syncproof"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No replica of syncproof can be scraped"
          description: "No drift alert can fire, and rotated values may not reach the pods."
          runbook: docs/metrics-and-alerts.md#syncproofdown
      - alert: SyncproofNoLeader
        expr: |-
          max by (job) (syncproof_leader{job="syncproof"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No replica of {{ $labels.job }} is the leader"
          description: "Nothing is checked or restarted until a replica holds the Lease. The log says why no replica holds it."
          runbook: docs/metrics-and-alerts.md#syncproofnoleader
      - alert: SyncproofWatchFailing
        expr: |-
          (
            max by (resource, scope) (syncproof_watch_failing{job="syncproof"} == 1 and on (instance) syncproof_leader{job="syncproof"} == 1)
            unless on ()
            count(max by (resource, scope) (syncproof_watch_failing{job="syncproof"} == 1 and on (instance) syncproof_leader{job="syncproof"} == 1)) > 5
          )
          or count(max by (resource, scope) (syncproof_watch_failing{job="syncproof"} == 1 and on (instance) syncproof_leader{job="syncproof"} == 1)) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ if $labels.resource }}syncproof cannot watch {{ $labels.resource }}{{ with $labels.scope }} in {{ . }}{{ end }}{{ else }}{{ $value }} watches of syncproof are failing{{ end }}"
          description: "Conditions that depend on a failing watch are Unknown, and raise no other alert."
          runbook: docs/metrics-and-alerts.md#syncproofwatchfailing
      - alert: SyncproofReportsFailing
        expr: |-
          sum by (job) (increase(syncproof_writes_total{job="syncproof", object="report", result="failure"}[5m])) > 0
          unless
          sum by (job) (increase(syncproof_writes_total{job="syncproof", object="report", result="success"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} cannot store its reports"
          description: "Reports are out of date, and new baselines would not survive a change of leader."
          runbook: docs/metrics-and-alerts.md#syncproofreportsfailing
      - alert: SyncproofReleasesOverlap
        expr: |-
          sum by (job) (syncproof_standing_back{job="syncproof"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} leaves {{ $value }} objects to another release of syncproof"
          description: "Two releases watch the same namespace. The log names the other release."
          runbook: docs/metrics-and-alerts.md#syncproofreleasesoverlap
      - alert: SyncproofHubLinkDown
        expr: |-
          max by (job) (syncproof_hub_up{job="syncproof"} and on (instance) syncproof_leader{job="syncproof"} == 1) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The link from {{ $labels.job }} to its hub is down"
          description: "The checks of the hub's Applications are Unknown, or their reports are not published. Restarts go on. The log has the cause."
          runbook: docs/metrics-and-alerts.md#syncproofhublinkdown
      - alert: SyncproofHubHasNoApps
        expr: |-
          max by (job) (syncproof_hub_applications{job="syncproof"} and on (instance) syncproof_leader{job="syncproof"} == 1) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "No Application on the hub deploys to the cluster of {{ $labels.job }}"
          description: "--local-cluster is probably wrong, so no app is checked. The log lists the hub's destinations."
          runbook: docs/metrics-and-alerts.md#syncproofhubhasnoapps
      - alert: SyncproofSpokeSilent
        expr: |-
          count by (job) (count by (job, namespace, name) (syncproof_condition{job="syncproof", reason="SpokeSilent"}))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The reports of {{ $value }} apps are no longer published by their clusters"
          description: "The column CLUSTER shows which: kubectl get drift -A"
          runbook: docs/metrics-and-alerts.md#syncproofspokesilent
