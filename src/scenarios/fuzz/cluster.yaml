# One object of each watched kind, linked to each other, with the fields that the parsers read.
- apiVersion: v1
  kind: Namespace
  metadata: {name: ns, labels: {team: shop}, annotations: {syncproof.dev/mute: MutableImageTag}}
- apiVersion: v1
  kind: Node
  metadata: {name: node, labels: {kubernetes.io/hostname: node, kubernetes.io/arch: amd64}}
  spec: {unschedulable: false, taints: [{key: a, effect: NoSchedule}]}
  status: {nodeInfo: {architecture: amd64}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Secret
  metadata:
    name: db
    namespace: ns
    uid: db
    creationTimestamp: &then "2026-03-02T11:00:00Z"
    annotations: {helm.sh/hook: pre-install, argocd.argoproj.io/tracking-id: "shop:/Secret:ns/db"}
    managedFields: &written
      - {manager: argocd-controller, time: *then, fieldsV1: {"f:data": {"f:password": {}}}}
  stringData: {password: hunter2, ca.crt: "-----BEGIN CERTIFICATE-----\nhunter22\n-----END CERTIFICATE-----"}
- apiVersion: v1
  kind: Secret
  metadata:
    name: vault
    namespace: ns
    ownerReferences: [{apiVersion: spv.no/v2beta1, kind: AzureKeyVaultSecret, name: vault, uid: vault}]
  data: {token: aHVudGVyMg==}
  stringData: {password: hunter2}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, namespace: ns, managedFields: *written}
  data: {password: hunter2}
  binaryData: {blob: AAEC}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: ns, creationTimestamp: *then, annotations: {argocd.argoproj.io/hook: PreSync}}
  status: {phase: Bound}
- apiVersion: spv.no/v2beta1
  kind: AzureKeyVaultSecret
  metadata:
    name: vault
    namespace: ns
    uid: vault
    creationTimestamp: *then
    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata":{"resourceVersion":"7"}}'}
  spec:
    vault: {name: kv, object: {name: token, type: secret, version: "1"}}
    output: {secret: {name: vault, dataKey: token}, configMap: {name: settings, dataKey: password}}
  status: {secretName: vault, secretHash: 0123456789abcdef, lastAzureUpdate: "2026-03-02T11:59:50Z"}
- apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  metadata: {name: db, namespace: ns, uid: external, generation: 1, creationTimestamp: *then}
  spec:
    refreshInterval: 1h
    refreshPolicy: Periodic
    secretStoreRef: {kind: ClusterSecretStore, name: vault}
    target: {name: db, creationPolicy: Merge}
    data: [{secretKey: password}, {secretKey: user, sourceRef: {storeRef: {name: own}}}]
  status:
    refreshTime: *then
    conditions: [{type: Ready, status: "False", reason: SecretSyncedError, message: no access, lastTransitionTime: *then}]
- apiVersion: external-secrets.io/v1
  kind: ClusterSecretStore
  metadata: {name: vault}
  status: {conditions: &not-ready [{type: Ready, status: "False", message: no access, lastTransitionTime: *then}]}
- apiVersion: external-secrets.io/v1
  kind: SecretStore
  metadata: {name: own, namespace: ns}
  spec: {conditions: [{namespaces: [ns]}]}
- apiVersion: cert-manager.io/v1
  kind: Certificate
  metadata: {name: tls, namespace: ns, generation: 1}
  spec: {secretName: tls}
  status: {renewalTime: *then, notAfter: *then, failedIssuanceAttempts: 1, lastFailureTime: *then, conditions: *not-ready}
- apiVersion: bitnami.com/v1alpha1
  kind: SealedSecret
  metadata: {name: db, namespace: ns, generation: 2}
  spec: {encryptedData: {token: AgBB}, template: {data: {url: x}}}
  status:
    observedGeneration: 1
    conditions: [{type: Synced, status: "False", message: 'Resource "db" is not managed by SealedSecret', lastTransitionTime: *then}]
- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultStaticSecret
  metadata: {name: static, namespace: ns}
  spec: {destination: {name: static}, rolloutRestartTargets: [{kind: Deployment, name: web}]}
  status: {lastGeneration: 1, conditions: *not-ready}
- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultDynamicSecret
  metadata: {name: dynamic, namespace: ns}
  spec: {destination: {name: dynamic}}
  status: {lastGeneration: 1, lastRenewalTime: 1772449200, secretLease: {duration: 60}}
- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultPKISecret
  metadata: {name: pki, namespace: ns}
  spec: {destination: {name: pki}}
  status: {lastGeneration: 1, expiration: 1772449200}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: copy
    namespace: ns
    annotations:
      reflector.v1.k8s.emberstack.com/reflects: ns/original
      reflector.v1.k8s.emberstack.com/reflected-version: "1"
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: original
    namespace: ns
    annotations:
      reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
      reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: "n.*"
      reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector: team=a
  data: {mode: a}
- apiVersion: secrets-store.csi.x-k8s.io/v1
  kind: SecretProviderClass
  metadata: {name: class, namespace: ns}
  spec: {secretObjects: [{secretName: db, data: [{key: password}]}]}
- apiVersion: secrets-store.csi.x-k8s.io/v1
  kind: SecretProviderClassPodStatus
  metadata: {name: mount, namespace: ns, ownerReferences: [{apiVersion: v1, kind: Pod, name: web-1-a, uid: pod}]}
  status: {secretProviderClassName: class, podName: web-1-a, objects: [{id: secret/token, version: "1"}]}
- apiVersion: v1
  kind: Event
  metadata: {name: event, namespace: ns}
  involvedObject: {apiVersion: spv.no/v2beta1, kind: AzureKeyVaultSecret, name: vault, namespace: ns, uid: vault}
  type: Warning
  reason: ErrAzureVault
  message: 'Failed to get secret for "vault" from "kv": status 403'
  lastTimestamp: "2026-03-02T11:59:00Z"
  count: 3
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: ns
    uid: web
    generation: 2
    creationTimestamp: *then
    annotations:
      syncproof.dev/restart: "true"
      syncproof.dev/holds: "false"
      deployment.kubernetes.io/revision: "1"
      kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"template":{"metadata":{"annotations":{"a":"b"}}}}}'
  spec:
    replicas: 1
    progressDeadlineSeconds: 600
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
    template: &template
      metadata: {labels: {app: web}, annotations: {syncproof.dev/inputs: 1-0a0a0a0a-0011223344556677}}
      spec: &pod
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
        initContainers: [{name: migrate, image: "example.test:5000/web:1"}]
        containers:
          - name: web
            image: example.test:5000/web:2
            envFrom: [{configMapRef: {name: settings, optional: true}}]
            env:
              - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
              - {name: INJECTED, value: "vault@azurekeyvault?token"}
            volumeMounts: [{name: files, mountPath: /a, subPath: token}, {name: csi, mountPath: /b}]
        volumes:
          - {name: files, projected: {sources: [{secret: {name: vault, items: [{key: token, path: token}]}}]}}
          - {name: csi, csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: class}}}
          - {name: data, persistentVolumeClaim: {claimName: data}}
  status: &progress
    observedGeneration: 2
    replicas: 1
    updatedReplicas: 1
    readyReplicas: 1
    conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable, lastUpdateTime: *then}]
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-1
    namespace: ns
    uid: set
    annotations: {deployment.kubernetes.io/revision: "1"}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: kafka-0
    namespace: ns
    uid: kafka-0
    creationTimestamp: *then
    annotations: {syncproof.dev/restart: "true"}
    ownerReferences: [{apiVersion: core.strimzi.io/v1beta2, kind: StrimziPodSet, name: kafka, uid: kafka, controller: true}]
  spec: {nodeName: node, containers: [{name: kafka, image: "example.test/kafka:4", envFrom: [{secretRef: {name: db}}]}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: *then}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-1-a
    namespace: ns
    uid: pod
    creationTimestamp: *then
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: set, controller: true}
      - {apiVersion: apps/v1, kind: StatefulSet, name: store, uid: store}
  spec: {nodeName: node, containers: [{name: web, image: "example.test:5000/web:2"}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: *then}]
    containerStatuses:
      - {name: web, imageID: "example.test:5000/web@sha256:00ff", restartCount: 1, state: {running: {startedAt: *then}}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: store
    namespace: ns
    uid: store
    generation: 2
    annotations: {syncproof.dev/restart: "true", syncproof.dev/restart-strategy: evict, syncproof.dev/holds: "false"}
  spec:
    replicas: 1
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
    volumeClaimTemplates: [{metadata: {name: data}}]
    template: &small {spec: {containers: [{name: a, image: "example.test:5000/web", envFrom: [{secretRef: {name: db}}]}]}}
  status: *progress
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent, namespace: ns, generation: 1, annotations: {secret.reloader.stakater.com/reload: "d.,vault"}}
  spec: {template: *small, updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}}
  status: {observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 2}
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata:
    name: canary
    namespace: ns
    generation: 1
    annotations: {reloader.stakater.com/auto: "true", reloader.stakater.com/rollout-strategy: restart}
  spec: {replicas: 2, restartAt: *then, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  status: {observedGeneration: "1", workloadObservedGeneration: "2", currentPodHash: a, pauseConditions: [{reason: Step}]}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: nightly, namespace: ns, uid: nightly, annotations: {reloader.stakater.com/auto: "true"}}
  spec: {suspend: false, jobTemplate: {spec: {template: *small}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate, namespace: ns, creationTimestamp: *then, annotations: {reloader.stakater.com/auto: "true"}}
  spec: {parallelism: 1, template: *small}
  status: {completionTime: *then, conditions: [{type: Complete, status: "True", lastTransitionTime: *then}]}
# The next two objects are not linked to the others, so one mangled object cannot stop every restart.
- {apiVersion: v1, kind: Secret, metadata: {name: apart, namespace: other}, stringData: {password: hunter2}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: apart, namespace: other, annotations: {syncproof.dev/restart: "true"}}
  spec: {replicas: 1, template: {spec: {containers: [{name: a, envFrom: [{secretRef: {name: apart}}]}]}}}
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: default, namespace: argocd}
  spec:
    syncWindows:
      - {kind: deny, schedule: "0 22 * * *", duration: 1h, timeZone: Europe/Oslo, applications: ["sh*"], manualSync: true}
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    name: shop
    namespace: argocd
    creationTimestamp: *then
    annotations: {argocd.argoproj.io/refresh: hard, syncproof.dev/repair: retry-sync}
  spec:
    project: default
    source: &source {repoURL: "https://git.example.com/shop", path: chart, targetRevision: main, helm: {releaseName: shop}}
    destination: &here {server: "https://kubernetes.default.svc", namespace: ns}
    syncPolicy: {automated: {selfHeal: true, prune: true}, syncOptions: [RespectIgnoreDifferences=true], retry: {limit: 5}}
    ignoreDifferences:
      - {kind: Secret, name: "d*", jsonPointers: [/data/password], jqPathExpressions: ['.data["ca.crt"]']}
  status:
    sourceType: Helm
    reconciledAt: *then
    conditions: [{type: ComparisonError, message: 'failed on "db"', lastTransitionTime: *then}]
    sync: {status: OutOfSync, revision: 4f6c1d0b9a7e, comparedTo: {source: *source, destination: *here}}
    history: [{id: 1, revision: 4f6c1d0b9a7e, source: *source, deployStartedAt: *then, deployedAt: *then}]
    resources:
      - {kind: Secret, version: v1, namespace: ns, name: db, hook: true}
      - {kind: Secret, version: v1, namespace: ns, name: vault, status: OutOfSync}
      - {kind: PersistentVolumeClaim, version: v1, namespace: ns, name: data, hook: true}
      - {group: apps, kind: Deployment, version: v1, namespace: ns, name: web, status: Synced}
      - {group: batch, kind: CronJob, version: v1, namespace: ns, name: nightly, status: Synced}
    operationState:
      operation: {sync: {revision: 4f6c1d0b9a7e}, initiatedBy: {automated: true}}
      phase: Failed
      message: one or more objects failed to apply (retried 5 times).
      retryCount: 5
      startedAt: *then
      finishedAt: *then
      syncResult:
        revision: 4f6c1d0b9a7e
        source: *source
        resources:
          - group: spv.no
            kind: AzureKeyVaultSecret
            namespace: ns
            name: vault
            status: SyncFailed
            message: "metadata.resourceVersion: Invalid value: 0: must be specified for an update"
