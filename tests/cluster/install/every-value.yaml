# Enables every option that can be combined with the others.
replicas: 2
repairs: [last-applied]
rbac:
  evictions: false
  aggregateToView: true
  extraRules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]
serviceAccount: {annotations: {example.com/team: platform}}
imagePullSecrets: [{name: registry}]
argocd:
  namespaces: [gitops]
  localCluster: [production]
  server: https://argocd-server.gitops.svc
  tokenSecret: {name: argocd-token}
  caConfigMap: {name: argocd-ca, key: bundle}
severities: {SyncStuck: critical, ImageSkew: info}
quietPeriod: 1m30s
maxConcurrentRollouts: 0
autoReloadAll: true
reloadOnCreate: true
reloadOnDelete: true
isArgoRollouts: true
enableCSIIntegration: true
reloadStrategy: annotations
ignoreConfigMaps: true
ignoreCronJobs: true
ignoreNamespaces: [kube-system, kube-public]
namespaceSelector: team in (a,b)
resourceLabelSelector: reload=true
custom_annotations:
  auto: example.com/auto
  configmap_auto: example.com/configmap-auto
  secret_auto: example.com/secret-auto
  configmap: example.com/configmap
  secret: example.com/secret
  search: example.com/search
  match: example.com/match
  ignore: example.com/ignore
  pausePeriod: example.com/pause-period
  pauseTime: example.com/paused-at
webhookUrl: http://receiver.test/hook
enableMetricsByNamespace: true
logLevel: warning
logFormat: json
extraArgs: [--max-wait=5m]
env: [{name: ALERT_SINK, value: slack}]
envFrom: [{secretRef: {name: alerts, optional: true}}]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
podAnnotations: {example.com/team: platform}
podLabels: {team: platform}
commonLabels: {tier: system}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: platform}}}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  apiServerTo: [{ipBlock: {cidr: 192.0.2.1/32}}]
  extraEgress: [{ports: [{port: 8443}]}]
service: {annotations: {example.com/team: platform}}
serviceMonitor:
  enabled: true
  apiGroup: azmonitoring.coreos.com
  labels: {release: prometheus}
  metricRelabelings: [{action: labeldrop, regex: container}]
prometheusRule:
  enabled: true
  alertLabels: {team: platform}
  runbookUrl: https://wiki.example.com/syncproof
  alerts:
    SyncproofPodsStale: {enabled: false}
    SyncproofSyncBlocked: {severity: page, for: 1m, findings: critical}
grafanaDashboard: {enabled: true}
guard: warn
