# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:58:33Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T11:58:32Z"
    generation: 5
    name: shop
    namespace: ns
    uid: 6709adbd-a2c3-4a66-bada-8c47bceda597
  operation:
    initiatedBy:
      username: admin
    sync: {}
  spec:
    destination:
      namespace: ns
      server: https://kubernetes.default.svc
    project: frozen
    source:
      path: app
      repoURL: https://git.example.com/shop.git
      targetRevision: main
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:58:32Z"
      status: Missing
    operationState:
      message: Sync operation blocked by sync window
      operation:
        initiatedBy:
          username: admin
        retry: {}
        sync: {}
      phase: Running
      startedAt: "2026-12-25T11:58:32Z"
      syncResult:
        revision: ""
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:58:32Z"
    resourceHealthSource: appTree
    resources:
    - kind: ConfigMap
      name: settings
      namespace: ns
      status: OutOfSync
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
      revision: d6ac6d93b387e57357452da383527a815acbc55c
      status: OutOfSync
