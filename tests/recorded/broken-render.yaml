# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:59:07Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T11:59:04Z"
    generation: 9
    name: shop
    namespace: ns
    uid: c9c08f7f-e047-46c2-8314-994bc6f642da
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
    conditions:
    - lastTransitionTime: "2026-12-25T11:59:06Z"
      message: |-
        Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = failed to execute helm template command: failed running helm: `helm template . --name-template shop --namespace ns --kube-version 1.34.3 <api versions removed> --include-crds` failed exit status 1: Error: parse error at (shop/templates/settings.yaml:1): function "broken" not defined

        Use --debug flag to render out invalid YAML
      type: ComparisonError
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T11:59:05Z"
      status: Healthy
    history:
    - deployStartedAt: "2026-12-25T11:59:05Z"
      deployedAt: "2026-12-25T11:59:05Z"
      id: 0
      initiatedBy:
        username: admin
      revision: 09e7a6cccde3289ba4e7910d330449eec5418d88
      source:
        path: app
        repoURL: https://git.example.com/shop.git
        targetRevision: main
    operationState:
      finishedAt: "2026-12-25T11:59:05Z"
      message: successfully synced (all tasks run)
      operation:
        initiatedBy:
          username: admin
        retry: {}
        sync: {}
      phase: Succeeded
      startedAt: "2026-12-25T11:59:05Z"
      syncResult:
        resources:
        - group: ""
          hookPhase: Running
          kind: ConfigMap
          message: configmap/settings created
          name: settings
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        revision: 09e7a6cccde3289ba4e7910d330449eec5418d88
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T11:59:06Z"
    resourceHealthSource: appTree
    resources:
    - kind: ConfigMap
      name: settings
      namespace: ns
      requiresPruning: true
      status: Unknown
      version: v1
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revision: main
      status: Unknown
