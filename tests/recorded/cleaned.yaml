# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:58:38Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    annotations:
      syncproof.dev/repair: retry-sync
    creationTimestamp: "2026-12-25T11:58:24Z"
    generation: 29
    name: shop
    namespace: ns
    uid: d740681f-170b-4a81-a2f8-4e46d3b6eb4e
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
      retry:
        backoff:
          duration: 1s
          factor: 1
        limit: 5
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:58:26Z"
      status: Healthy
    history:
    - deployStartedAt: "2026-12-25T11:58:26Z"
      deployedAt: "2026-12-25T11:58:26Z"
      id: 0
      initiatedBy:
        automated: true
      revision: 2af51357d0b15da69f0445c716564efde6a11102
      source:
        path: app
        repoURL: https://git.example.com/shop.git
        targetRevision: main
    operationState:
      finishedAt: "2026-12-25T11:58:35Z"
      message: "one or more objects failed to apply, reason: error when patching \"/dev/shm/1345919732\": azurekeyvaultsecrets.spv.no \"token\" is invalid: metadata.resourceVersion: Invalid value: 0: must be specified for an update (retried 5 times)."
      operation:
        initiatedBy:
          automated: true
        retry:
          backoff:
            duration: 1s
            factor: 1
          limit: 5
        sync:
          autoHealAttemptsCount: 1
          resources:
          - group: spv.no
            kind: AzureKeyVaultSecret
            name: token
          revision: 2af51357d0b15da69f0445c716564efde6a11102
          source:
            path: app
            repoURL: https://git.example.com/shop.git
            targetRevision: main
      phase: Failed
      retryCount: 5
      startedAt: "2026-12-25T11:58:29Z"
      syncResult:
        resources:
        - group: spv.no
          hookPhase: Failed
          kind: AzureKeyVaultSecret
          message: "error when patching \"/dev/shm/1345919732\": azurekeyvaultsecrets.spv.no \"token\" is invalid: metadata.resourceVersion: Invalid value: 0: must be specified for an update"
          name: token
          namespace: ns
          status: SyncFailed
          syncPhase: Sync
          version: v2beta1
        revision: 2af51357d0b15da69f0445c716564efde6a11102
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:58:35Z"
    resourceHealthSource: appTree
    resources:
    - group: spv.no
      kind: AzureKeyVaultSecret
      name: token
      namespace: ns
      status: Synced
      version: v2beta1
    sourceHydrator: {}
    sourceType: Directory
    summary: {}
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revision: 2af51357d0b15da69f0445c716564efde6a11102
      status: Synced
- apiVersion: spv.no/v2beta1
  kind: AzureKeyVaultSecret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_shop:spv.no/AzureKeyVaultSecret:ns/token
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"spv.no/v1","kind":"AzureKeyVaultSecret","metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"ns_shop:spv.no/AzureKeyVaultSecret:ns/token"},"name":"token","namespace":"ns"},"spec":{"output":{"secret":{"dataKey":"token","name":"token"}},"vault":{"name":"vault","object":{"name":"token","type":"secret"}}}}
    creationTimestamp: "2026-12-25T11:58:26Z"
    generation: 1
    name: token
    namespace: ns
    uid: 8feb09fa-df82-4e42-b3cc-2c2aad843ed5
  spec:
    output:
      secret:
        dataKey: token
        name: token
    vault:
      name: vault
      object:
        name: token
        type: secret
  status:
    lastAzureUpdate: "2026-12-25T11:58:26Z"
    secretHash: aad205452c72c6d89fb004ce773050eb
    secretName: token
