image:
  # Required: where you pushed the image.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads, and the others keep warm caches. Two or more get a disruption budget and are spread.
replicas: 1

## What it may do. The roles follow these values.

# Write reports and Events, and nothing else: no restart and no repair.
reportOnly: false
# Any of last-applied, retry-sync, hard-refresh and run-hooks.
repairs: []
# Watch only these namespaces, with a Role in each. List Argo CD's too if its Applications are to be checked.
# Empty: all namespaces, with a ClusterRole.
namespaces: []

rbac:
  create: true
  # Allow evicting pods: for the evict strategy, and where a sync would wipe the restart marker.
  evictions: true
  # Allow creating and deleting Jobs: for Jobs and CronJobs that carry one of Reloader's annotations.
  runJobs: true
  # Let the built-in view, edit and admin roles read reports. This is a ClusterRole.
  aggregateToView: false
  # More rules for every watched namespace.
  extraRules: []

serviceAccount:
  create: true
  # The release's full name if empty.
  name: ""
  annotations: {}

crds:
  # The CRD is upgraded with the chart, and stays on uninstall. Turn this off for all releases but one.
  install: true

## Checks and restarts

argocd:
  # Only Applications in these namespaces are believed about what they manage.
  namespaces: [argocd, argo-cd, openshift-gitops]
  # More names or server URLs by which Argo CD knows this cluster.
  localCluster: []
# One severity for a finding code everywhere, such as {ImageSkew: info}.
severities: {}
# How long a workload's sources must be unchanged before it restarts.
quietPeriod: 5s
# How many restarts may be under way at once. 0 for no limit.
maxConcurrentRollouts: 20

## As in Reloader's chart, where they stand under `reloader`

# Opt in every workload that does not opt out, except Jobs and CronJobs.
autoReloadAll: false
# Restart when a source that was absent appears.
reloadOnCreate: false
# Restart when a source that the pods can start without is deleted.
reloadOnDelete: false
# Honour Reloader's annotations on Argo Rollouts.
isArgoRollouts: false
# Restart when the Secrets Store CSI driver rotates a mounted file.
enableCSIIntegration: false
# default writes syncproof.dev/inputs; annotations and env-vars write Reloader's markers.
reloadStrategy: default
# Neither watch these kinds nor have any right to them.
ignoreSecrets: false
ignoreConfigMaps: false
ignoreJobs: false
ignoreCronJobs: false
# Namespaces to leave alone, as a list or separated by commas.
ignoreNamespaces: ""
# Leave namespaces alone unless their labels match.
namespaceSelector: ""
# Restart only for sources whose labels match.
resourceLabelSelector: ""
# Other keys for Reloader's annotations: auto, configmap_auto, secret_auto, configmap, secret, search, match, ignore,
# pausePeriod and pauseTime.
custom_annotations: {}
# Restart nothing, and post to this URL whenever a source changes. If the URL is a credential, set
# SYNCPROOF_WEBHOOK_URL through envFrom instead.
webhookUrl: ""
# Export reloader_reload_executed_total_by_namespace.
enableMetricsByNamespace: false
# trace, debug, info, warn or error.
logLevel: info
# text or json.
logFormat: text

## The pod

# More flags of `syncproof run`. They do not change the roles.
extraArgs: []
# As in a container. The place for Reloader's ALERT_* variables.
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 256Mi

# These meet the restricted Pod Security profile. The user comes from the image, so OpenShift can choose its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Merged into the probes of /livez and /readyz. A replica is ready once its caches are full.
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 5

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, two or more replicas prefer different nodes and zones.
topologySpreadConstraints: []

podDisruptionBudget:
  # Has no effect with one replica.
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may scrape the metrics port, as NetworkPolicy peers. Empty: anyone.
  metricsFrom: []
  # The API server's addresses, as peers, and its ports. Empty: any address on those ports.
  apiServerTo: []
  apiServerPorts: [443, 6443]
  # More egress rules, such as for the receiver of notifications. DNS is allowed.
  extraEgress: []

nameOverride: ""
fullnameOverride: ""
# For every object of the chart.
commonLabels: {}

## Monitoring

service:
  annotations: {}

serviceMonitor:
  enabled: false
  # azmonitoring.coreos.com for Azure's managed Prometheus.
  apiGroup: monitoring.coreos.com
  # What your Prometheus selects by, such as {release: kube-prometheus-stack}.
  labels: {}
  interval: 30s
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  # What your Prometheus selects by.
  labels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # Where docs/metrics-and-alerts.md can be read. Each alert then has a runbook_url.
  runbookUrl: ""
  # More objects than this, of one kind and with one reason, make a single alert.
  groupAbove: 5
  # Drift counts for this long after it was last scraped, which bridges a change of leader. Keep it above twice the
  # scrape interval plus the Lease's 15s, and below each `for`.
  lookBack: 2m
  # `severity` is the alert's label. `findings` is the lowest severity of a finding that counts.
  alerts:
    SyncproofSyncBlocked: {enabled: true, severity: warning, for: 5m, findings: warning}
    SyncproofSyncUnsafe: {enabled: true, severity: warning, for: 5m, findings: warning}
    SyncproofSecretDrifted: {enabled: true, severity: warning, for: 5m, findings: warning}
    SyncproofPodsStale: {enabled: true, severity: warning, for: 15m, findings: warning}
    SyncproofRolloutUnproven: {enabled: true, severity: warning, for: 15m, findings: warning}
    SyncproofDown: {enabled: true, severity: critical, for: 5m}
    SyncproofNoLeader: {enabled: true, severity: critical, for: 5m}
    SyncproofWatchFailing: {enabled: true, severity: warning, for: 10m}
    SyncproofReportsFailing: {enabled: true, severity: warning, for: 10m}

grafanaDashboard:
  # A ConfigMap for Grafana's sidecar.
  enabled: false
  # The release's if empty.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
