# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:58:31Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T11:58:24Z"
    generation: 6
    name: shop
    namespace: ns
    uid: b6110258-f21b-490b-9223-b6e0027f2179
  operation:
    initiatedBy:
      username: admin
    sync: {}
  spec:
    destination:
      namespace: ns
      server: https://kubernetes.default.svc
    project: default
    source:
      path: app
      repoURL: https://git.example.com/shop.git
      targetRevision: main
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:58:26Z"
      status: Missing
    operationState:
      message: waiting for completion of hook /PersistentVolumeClaim/data
      operation:
        initiatedBy:
          username: admin
        retry: {}
        sync: {}
      phase: Running
      startedAt: "2026-12-25T11:58:26Z"
      syncResult:
        resources:
        - group: ""
          hookPhase: Running
          hookType: PreSync
          kind: PersistentVolumeClaim
          message: persistentvolumeclaim/data created
          name: data
          namespace: ns
          status: Synced
          syncPhase: PreSync
          version: v1
        revision: d42448922e208e28d29fdf3748d06306a49a2ea0
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:58:24Z"
    resourceHealthSource: appTree
    resources:
    - kind: ConfigMap
      name: settings
      namespace: ns
      status: OutOfSync
      version: v1
    - hook: true
      kind: PersistentVolumeClaim
      name: data
      namespace: ns
      requiresPruning: true
      version: v1
    sourceType: Directory
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revision: d42448922e208e28d29fdf3748d06306a49a2ea0
      status: OutOfSync
