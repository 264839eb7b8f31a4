# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:59:16Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T11:59:08Z"
    generation: 16
    name: shop
    namespace: ns
    uid: 3ca48b27-166a-48b3-82dd-0ec3a634c6ef
  spec:
    destination:
      namespace: ns
      server: https://kubernetes.default.svc
    project: default
    sources:
    - path: app
      repoURL: https://git.example.com/shop.git
      targetRevision: main
    - path: hooks
      repoURL: https://git.example.com/shop.git
      targetRevision: main
    syncPolicy:
      automated:
        selfHeal: true
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:59:13Z"
      status: Healthy
    history:
    - deployStartedAt: "2026-12-25T11:59:08Z"
      deployedAt: "2026-12-25T11:59:13Z"
      id: 0
      initiatedBy:
        automated: true
      revisions:
      - 975f3839ca198ec778816d99c1f9c8460cb00b85
      - 975f3839ca198ec778816d99c1f9c8460cb00b85
      source:
        repoURL: ""
      sources:
      - path: app
        repoURL: https://git.example.com/shop.git
        targetRevision: main
      - path: hooks
        repoURL: https://git.example.com/shop.git
        targetRevision: main
    operationState:
      finishedAt: "2026-12-25T11:59:15Z"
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
          revisions:
          - 975f3839ca198ec778816d99c1f9c8460cb00b85
          - 975f3839ca198ec778816d99c1f9c8460cb00b85
          sources:
          - path: app
            repoURL: https://git.example.com/shop.git
            targetRevision: main
          - path: hooks
            repoURL: https://git.example.com/shop.git
            targetRevision: main
      phase: Succeeded
      startedAt: "2026-12-25T11:59:14Z"
      syncResult:
        resources:
        - group: ""
          hookPhase: Running
          kind: ConfigMap
          message: configmap/settings configured
          name: settings
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        revision: ""
        revisions:
        - 975f3839ca198ec778816d99c1f9c8460cb00b85
        - 975f3839ca198ec778816d99c1f9c8460cb00b85
        source:
          repoURL: ""
        sources:
        - path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
        - path: hooks
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:59:15Z"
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
    sourceTypes:
    - Directory
    - Directory
    summary:
      images:
      - registry.test/busybox:1
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          repoURL: ""
        sources:
        - path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
        - path: hooks
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revisions:
      - 1df800bd96004137e7ce08382c7efcdc221cb90f
      - 1df800bd96004137e7ce08382c7efcdc221cb90f
      status: Synced
