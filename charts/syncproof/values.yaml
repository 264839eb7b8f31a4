image:
  # Required: the repository that you pushed the image to.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # A digest (sha256:...). If set, the tag is ignored.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica is the leader, and the others stand by with synced caches. Two or more replicas get a
# PodDisruptionBudget, and are spread over nodes and zones.
replicas: 1

## Permissions. The chart builds its roles from these values.

# Write reports and Events, and nothing else: no restart and no repair.
reportOnly: false
# The repairs to allow: any of last-applied, retry-sync, hard-refresh and run-hooks. See docs/argocd.md.
repairs: []
# Watch only these namespaces, with a Role in each. To check Applications, list Argo CD's namespace too.
# If empty, all namespaces are watched, with a ClusterRole.
namespaces: []

rbac:
  create: true
  # Allow evicting pods. Needed for the evict strategy, for other operators' pods, and if a sync would remove the restart annotation.
  evictions: true
  # Allow creating and deleting Jobs. Needed for Jobs and CronJobs that have one of Reloader's annotations.
  runJobs: true
  # Let the built-in view, edit and admin roles read reports. This creates a ClusterRole.
  aggregateToView: false
  # Additional RBAC rules for every watched namespace.
  extraRules: []

serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

crds:
  # Install the CRD, and upgrade it with the chart. It is kept on uninstall. If a cluster has several releases, turn
  # this off in all but one. If it is off everywhere, apply crds/driftreports.yaml yourself with each upgrade.
  install: true

## Checks and restarts

argocd:
  # Namespaces whose Applications are trusted when they list the objects that they manage.
  namespaces: [argocd, argo-cd, openshift-gitops]
  # The names or server URLs by which Argo CD knows this cluster, other than in-cluster.
  localCluster: []
  # The URL of argocd-server, such as https://argocd-server.argocd.svc. With it, the operator proves pending hooks and
  # stale renders. See docs/argocd.md.
  server: ""
  # A Secret in the release's namespace with an Argo CD token that may get applications. Required with `server`.
  tokenSecret:
    name: ""
    key: token
  # A ConfigMap in the release's namespace with the PEM certificates to trust for `server`.
  caConfigMap:
    name: ""
    key: ca.crt
# If Argo CD runs in another cluster, the hub. This needs argocd.localCluster. See docs/fleets.md.
hub:
  # A Secret in the release's namespace with the key `kubeconfig`. Its other keys, such as a token, are mounted beside it.
  secretName: ""
  # Read only the Applications whose labels match this selector.
  selector: ""
  # Also write each Application's report on the hub.
  publishReports: false
# What the API server does with a sync that is proved to lose data or generated Secret values: "off", warn or deny.
# This installs a ValidatingAdmissionPolicy, which needs Kubernetes 1.30. See docs/guard.md.
guard: "off"
# Override the severity of a finding code everywhere, such as {ImageSkew: info}.
severities: {}
# How long a workload's Secrets and ConfigMaps must be unchanged before it restarts.
quietPeriod: 5s
# How many restarts may be in progress at once. 0 for no limit.
maxConcurrentRollouts: 20

## Values from Reloader's chart, which has them under `reloader`

# Opt in every workload that does not opt out, except Jobs and CronJobs.
autoReloadAll: false
# Restart when a missing Secret or ConfigMap is created.
reloadOnCreate: false
# Restart when a Secret or ConfigMap is deleted, if the pods can start without it.
reloadOnDelete: false
# Honour Reloader's annotations on Argo Rollouts.
isArgoRollouts: false
# Restart when the Secrets Store CSI driver rotates a mounted file.
enableCSIIntegration: false
# What a restart writes to the pod template. `default` writes the annotation syncproof.dev/inputs. `annotations` and
# `env-vars` write Reloader's annotation or environment variable.
reloadStrategy: default
# Do not watch these kinds, and leave them out of the roles.
ignoreSecrets: false
ignoreConfigMaps: false
ignoreJobs: false
ignoreCronJobs: false
# Namespaces to ignore, as a list or a comma-separated string.
ignoreNamespaces: ""
# Ignore namespaces whose labels do not match this selector.
namespaceSelector: ""
# Restart only for Secrets and ConfigMaps whose labels match this selector.
resourceLabelSelector: ""
# Rename Reloader's annotations. The keys are auto, configmap_auto, secret_auto, configmap, secret, search, match,
# ignore, pausePeriod and pauseTime.
custom_annotations: {}
# Restart nothing, and post to this URL whenever a Secret or ConfigMap changes. If the URL is a credential, set
# SYNCPROOF_WEBHOOK_URL through envFrom instead.
webhookUrl: ""
# Export reloader_reload_executed_total_by_namespace.
enableMetricsByNamespace: false
# trace, debug, info, warn or error.
logLevel: info
# text or json.
logFormat: text

## The pod

# Additional flags for `syncproof run`. The chart does not adjust the roles for them.
extraArgs: []
# The container's environment. Set Reloader's ALERT_* variables here.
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

# These meet the restricted Pod Security profile. They set no runAsUser, so the image's user applies, or the user that
# OpenShift assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Merged into the probes of /livez and /readyz. A replica is ready once its caches are synced.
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
  # Who may scrape the metrics port, as NetworkPolicy peers. If empty, anyone may.
  metricsFrom: []
  # The API server's addresses, as NetworkPolicy peers. If empty, any address is allowed on apiServerPorts.
  apiServerTo: []
  apiServerPorts: [443, 6443]
  # Additional egress rules, such as for argocd-server, the hub or the receiver of notifications. DNS is always allowed.
  extraEgress: []

nameOverride: ""
fullnameOverride: ""
# Labels for every object that the chart creates.
commonLabels: {}

## Monitoring

service:
  annotations: {}

serviceMonitor:
  enabled: false
  # Use azmonitoring.coreos.com for Azure's managed Prometheus.
  apiGroup: monitoring.coreos.com
  # The labels that your Prometheus selects ServiceMonitors by, such as {release: kube-prometheus-stack}.
  labels: {}
  interval: 30s
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  # The labels that your Prometheus selects PrometheusRules by.
  labels: {}
  # Labels to add to every alert, for routing.
  alertLabels: {}
  # The URL of your copy of docs/metrics-and-alerts.md. If set, each alert gets a runbook_url.
  runbookUrl: ""
  # If more than this many objects of one kind have the same reason, they raise one grouped alert.
  groupAbove: 5
  # A problem counts for this long after it was last scraped, so that a change of leader does not interrupt an alert.
  # Keep it above twice the scrape interval plus the lease duration (15s), and below each alert's `for`.
  lookBack: 2m
  # `severity` is the alert's severity label. `findings` is the lowest finding severity that raises the alert.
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
    SyncproofReleasesOverlap: {enabled: true, severity: warning, for: 10m}
    SyncproofHubLinkDown: {enabled: true, severity: warning, for: 5m}
    SyncproofHubHasNoApps: {enabled: true, severity: warning, for: 15m}
    SyncproofSpokeSilent: {enabled: true, severity: warning, for: 5m}

grafanaDashboard:
  # Create a ConfigMap with the dashboard, for Grafana's sidecar.
  enabled: false
  # Defaults to the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
