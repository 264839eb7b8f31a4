# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:59:11Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    annotations:
      syncproof.dev/repair: run-hooks
    creationTimestamp: "2026-12-25T11:59:05Z"
    generation: 16
    name: shop
    namespace: ns
    uid: d42acc6d-9e07-4eb0-b531-95b898cbf81b
  spec:
    destination:
      namespace: ns
      server: https://kubernetes.default.svc
    project: default
    source:
      path: app
      repoURL: https://git.example.com/shop.git
      targetRevision: main
    syncPolicy:
      automated:
        selfHeal: true
      syncOptions:
      - ServerSideApply=true
      - FailOnSharedResource=true
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:59:10Z"
      status: Healthy
    history:
    - deployStartedAt: "2026-12-25T11:59:05Z"
      deployedAt: "2026-12-25T11:59:09Z"
      id: 0
      initiatedBy:
        automated: true
      revision: d19e134932036e25eeada498ccccf3635569ccdc
      source:
        path: app
        repoURL: https://git.example.com/shop.git
        targetRevision: main
    operationState:
      finishedAt: "2026-12-25T11:59:10Z"
      message: successfully synced (all tasks run)
      operation:
        initiatedBy:
          automated: true
        retry:
          limit: 5
        sync:
          autoHealAttemptsCount: 1
          resources:
          - kind: ConfigMap
            name: settings
          - group: batch
            kind: Job
            name: migrate
          revision: d19e134932036e25eeada498ccccf3635569ccdc
          source:
            path: app
            repoURL: https://git.example.com/shop.git
            targetRevision: main
          syncOptions:
          - ServerSideApply=true
          - FailOnSharedResource=true
      phase: Succeeded
      startedAt: "2026-12-25T11:59:10Z"
      syncResult:
        resources:
        - group: ""
          hookPhase: Running
          kind: ConfigMap
          message: configmap/settings serverside-applied
          name: settings
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        revision: d19e134932036e25eeada498ccccf3635569ccdc
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:59:11Z"
    resourceHealthSource: appTree
    resources:
    - kind: ConfigMap
      name: settings
      namespace: ns
      status: Synced
      version: v1
    - group: batch
      hook: true
      kind: Job
      name: migrate
      namespace: ns
      requiresPruning: true
      version: v1
    sourceHydrator: {}
    sourceType: Directory
    summary:
      images:
      - registry.test/busybox:1
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revision: 20958c4ee2d18626aabf63e2c70af8a78e60069d
      status: Synced
- apiVersion: v1
  data:
    mode: git
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_shop:/ConfigMap:ns/settings
    creationTimestamp: "2026-12-25T11:59:09Z"
    name: settings
    namespace: ns
    uid: 1baf7fee-81bb-4b33-9d02-0cbb16f41574
