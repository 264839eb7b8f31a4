# Recorded by `make e2e-argocd`.
at: "2026-12-25T12:12:52Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T12:12:38Z"
    generation: 11
    name: scanner
    namespace: ns
    uid: 8526ac8f-7282-4336-a339-b47dbe777021
  spec:
    destination:
      namespace: ns
      server: https://kubernetes.default.svc
    project: default
    source:
      helm:
        valuesObject:
          persistence:
            volumeName: ns
          restart: true
      path: app
      repoURL: https://git.example.com/shop.git
      targetRevision: main
  status:
    controllerNamespace: argocd
    health:
      lastTransitionTime: "2026-12-25T12:12:46Z"
      status: Healthy
    history:
    - deployStartedAt: "2026-12-25T12:12:40Z"
      deployedAt: "2026-12-25T12:12:46Z"
      id: 0
      initiatedBy:
        username: syncproof
      revision: 0e2f294d347a0ecad346421c2fc6024f45d2fde7
      source:
        helm:
          valuesObject:
            persistence:
              volumeName: ns
            restart: true
        path: app
        repoURL: https://git.example.com/shop.git
        targetRevision: main
    operationState:
      finishedAt: "2026-12-25T12:12:46Z"
      message: successfully synced (all tasks run)
      operation:
        info:
        - name: syncproof.dev/request
          value: sync-80c4ebfa
        initiatedBy:
          username: syncproof
        retry: {}
        sync:
          revision: 0e2f294d347a0ecad346421c2fc6024f45d2fde7
      phase: Succeeded
      startedAt: "2026-12-25T12:12:40Z"
      syncResult:
        resources:
        - group: ""
          hookPhase: Succeeded
          hookType: PreSync
          kind: Secret
          message: scanner-db created
          name: scanner-db
          namespace: ns
          status: Synced
          syncPhase: PreSync
          version: v1
        - group: ""
          hookPhase: Succeeded
          hookType: PreSync
          kind: Secret
          message: scanner-tls created
          name: scanner-tls
          namespace: ns
          status: Synced
          syncPhase: PreSync
          version: v1
        - group: ""
          hookPhase: Running
          kind: Secret
          message: "secret/scanner-token configured. Warning: resource secrets/scanner-token is missing the kubectl.kubernetes.io/last-applied-configuration annotation which is required by  apply.  apply should only be used on resources created declaratively by either  create --save-config or  apply. The missing annotation will be patched automatically."
          name: scanner-token
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        - group: ""
          hookPhase: Running
          kind: Secret
          message: "secret/scanner-htpasswd configured. Warning: resource secrets/scanner-htpasswd is missing the kubectl.kubernetes.io/last-applied-configuration annotation which is required by  apply.  apply should only be used on resources created declaratively by either  create --save-config or  apply. The missing annotation will be patched automatically."
          name: scanner-htpasswd
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        - group: ""
          hookPhase: Running
          kind: PersistentVolumeClaim
          message: "persistentvolumeclaim/scanner-db configured. Warning: resource persistentvolumeclaims/scanner-db is missing the kubectl.kubernetes.io/last-applied-configuration annotation which is required by  apply.  apply should only be used on resources created declaratively by either  create --save-config or  apply. The missing annotation will be patched automatically."
          name: scanner-db
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        - group: apps
          hookPhase: Running
          images:
          - registry.test/busybox:1
          kind: Deployment
          message: "deployment.apps/scanner-api configured. Warning: resource deployments/scanner-api is missing the kubectl.kubernetes.io/last-applied-configuration annotation which is required by  apply.  apply should only be used on resources created declaratively by either  create --save-config or  apply. The missing annotation will be patched automatically."
          name: scanner-api
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        - group: apps
          hookPhase: Running
          images:
          - registry.test/busybox:1
          kind: Deployment
          message: "deployment.apps/scanner-db configured. Warning: resource deployments/scanner-db is missing the kubectl.kubernetes.io/last-applied-configuration annotation which is required by  apply.  apply should only be used on resources created declaratively by either  create --save-config or  apply. The missing annotation will be patched automatically."
          name: scanner-db
          namespace: ns
          status: Synced
          syncPhase: Sync
          version: v1
        revision: 0e2f294d347a0ecad346421c2fc6024f45d2fde7
        source:
          helm:
            valuesObject:
              persistence:
                volumeName: ns
              restart: true
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
    reconciledAt: "2026-12-25T12:12:46Z"
    resourceHealthSource: appTree
    resources:
    - kind: PersistentVolumeClaim
      name: scanner-db
      namespace: ns
      status: Synced
      version: v1
    - hook: true
      kind: Secret
      name: scanner-db
      namespace: ns
      requiresPruning: true
      version: v1
    - kind: Secret
      name: scanner-htpasswd
      namespace: ns
      status: Synced
      version: v1
    - hook: true
      kind: Secret
      name: scanner-tls
      namespace: ns
      requiresPruning: true
      version: v1
    - kind: Secret
      name: scanner-token
      namespace: ns
      status: Synced
      version: v1
    - group: apps
      kind: Deployment
      name: scanner-api
      namespace: ns
      status: Synced
      version: v1
    - group: apps
      kind: Deployment
      name: scanner-db
      namespace: ns
      status: Synced
      version: v1
    sourceType: Helm
    summary:
      images:
      - registry.test/busybox:1
    sync:
      comparedTo:
        destination:
          namespace: ns
          server: https://kubernetes.default.svc
        source:
          helm:
            valuesObject:
              persistence:
                volumeName: ns
              restart: true
          path: app
          repoURL: https://git.example.com/shop.git
          targetRevision: main
      revision: 0e2f294d347a0ecad346421c2fc6024f45d2fde7
      status: Synced
- apiVersion: v1
  data:
    password: c3RhbmQtaW4tNmYwNTM1YzIyMTc0MTI3Yg==
  kind: Secret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:/Secret:ns/scanner-db
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T12:12:43Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          ".": {}
          "f:password": {}
        "f:metadata":
          "f:annotations":
            ".": {}
            "f:argocd.argoproj.io/tracking-id": {}
            "f:helm.sh/hook": {}
            "f:kubectl.kubernetes.io/last-applied-configuration": {}
          "f:labels":
            ".": {}
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
        "f:type": {}
      manager: argocd-controller
      operation: Update
      time: "2026-12-25T12:12:43Z"
    name: scanner-db
    namespace: ns
    uid: 44bc8a0a-ad13-43b3-bf96-017c08193307
  type: Opaque
- apiVersion: v1
  data:
    htpasswd: c3RhbmQtaW4tM2MzNDEwOGNlMGFiZjlmNw==
  kind: Secret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:/Secret:ns/scanner-htpasswd
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
    creationTimestamp: "2026-12-25T12:12:35Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:metadata":
          "f:annotations":
            "f:meta.helm.sh/release-name": {}
            "f:meta.helm.sh/release-namespace": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T12:12:35Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:htpasswd": {}
        "f:metadata":
          "f:annotations":
            "f:argocd.argoproj.io/tracking-id": {}
            "f:kubectl.kubernetes.io/last-applied-configuration": {}
      manager: argocd-controller
      operation: Update
      time: "2026-12-25T12:12:45Z"
    name: scanner-htpasswd
    namespace: ns
    uid: 1d22090f-73c5-47b1-b581-b1bcdace83b7
  type: Opaque
- apiVersion: v1
  data:
    ca.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURGakNDQWY2Z0F3SUJBZ0lSQU14S3JLZEZFc05BdmZHK2xFV0pXd1l3RFFZSktvWklodmNOQVFFTEJRQXcKRlRFVE1CRUdBMVVFQXhNS2MyTmhibTVsY2kxallUQWVGdzB5TmpFeU1qVXhNakV5TXpsYUZ3MHpOakV5TWpJeApNakV5TXpsYU1CVXhFekFSQmdOVkJBTVRDbk5qWVc1dVpYSXRZMkV3Z2dFaU1BMEdDU3FHU0liM0RRRUJBUVVBCkE0SUJEd0F3Z2dFS0FvSUJBUURSdjcrdldlbTFUMW9nU0pzVThLYm1FQ1gyY1VNdGh2S2JWU2xKMTBzclNMMDgKV0hwb29SRHErNlRZY3dBUVVpL0tXemhoQ0k0dTJUTEgzQUcrOTRUTFRXcUsrSGdNUHJaeWNlK1FGRGdOK0FweAovbUc0cEpXZitsby93U0hSTmtKaW1IcDlaQUpGd3cyUnhmMFRyZmVnR0hJZnhrL3BvMHg4YWwrTzNtWFJLQjdLCkFDZU9BWTVhenlmZmQzOXI5eU1ISWpzUjhIdGNLUDVsbG5SdmhzZkd0UmQxdnBMV3BYVmhmOEJQT1BPVFFiOTgKME9POGx2M3VuTEUwemMvQ3kvREhGemdjWlpTZkkwNVNGK24zbGd4WHZtRU5CTmFJb3lIMHRjZzlxdXgrMTM3SQpUM090TnJWZWF3VUw4TlRjNHRmZ3JNbVNMY2Y5TzRSUHB0RFd2TEhUQWdNQkFBR2pZVEJmTUE0R0ExVWREd0VCCi93UUVBd0lDcERBZEJnTlZIU1VFRmpBVUJnZ3JCZ0VGQlFjREFRWUlLd1lCQlFVSEF3SXdEd1lEVlIwVEFRSC8KQkFVd0F3RUIvekFkQmdOVkhRNEVGZ1FVV01hQysvWDQvRDBPd1lGVFZVeW5wdlFhV1p3d0RRWUpLb1pJaHZjTgpBUUVMQlFBRGdnRUJBSjBCRTB5Rk5aYkVqLzdUeFB5Mm15OTBwbHRRaVdWNUcxWk5sTnR3ODlna0tzQUM2WStHClpsZzFYZkVTbHN3ZXFJUk1IL3A3bG5wVXFmd2VFUVlQQkRyL0FpUnp0VXJZeVhnNm15ZVZwZlFKOVZxWkM2UFcKY1ZWN2c4Y256clc4bGVjTENZaTlkRXY3cTI5NGJXMWdmZjdvWkl0WVN1cktkeDZwaWc4SU9oaUgrZXdsVHR3cwpxd3hLU0pnZ3RVajFqb1FRV0MyZGE4Q3JDaTk0b1hTK3hGalk3QW5KOEJrdlBPMFB2akptc0xwajhHU1J2T2lMClJHd1pjeFdKQngrUHI5VFEyQ1NSc2ZFcmpDZnVCeVROM0dDKzlOaVpySjFUQWs4b2ducEVHY08xc3B6NVNvQWcKTzZ0SWNKUUxnQTE2ZUhhbHlrcmtXOFVmZ3ZZY1dRVzBncmc9Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    ca.key: c3RhbmQtaW4tZjJhZTMwNmI2ZmI0Mjk4Mg==
    tls.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURLVENDQWhHZ0F3SUJBZ0lRTCtnVThJV1JEUGk2SVRIc3BEa2lzekFOQmdrcWhraUc5dzBCQVFzRkFEQVYKTVJNd0VRWURWUVFERXdwelkyRnVibVZ5TFdOaE1CNFhEVEkyTVRJeU5URXlNVEl6T1ZvWERUSTNNVEl5TlRFeQpNVEl6T1Zvd0VqRVFNQTRHQTFVRUF4TUhjMk5oYm01bGNqQ0NBU0l3RFFZSktvWklodmNOQVFFQkJRQURnZ0VQCkFEQ0NBUW9DZ2dFQkFLdi9qcWM2ZXpleW9mOEtGK0FzNEhMZFRpbFZPektDaVBXVHc5ekFmanRDUDE4UGwzeHIKYTlnWkEwa0M0UkhTRCt6NnMrYWxtazRrT1dkNVU1ai81cytXQmh5UHdqeDJBS29SdEFrWFRxU2t5NlErVDlJeApLQ0ViSWYrU0VZK2doMG9lVEdWNlV5TGxsRGFoeDg5a3BsQWVzUFoxSkZiZXZMeWRjMHFqaU9FaVVwOFFocmE2CjQ5SCtPUFZDenJ3UkdXSktZU3h4RUp4Zms2bGVUWkFPMllSemdFM3hIVHdVaFVEZVFWUWlEWjcxeFZ5b1NJeW0KbHI0eG9yS3pPUUN0bjkvQnJDak8wdHprUU9TMHdiMWlWaVozQ0oxT3B6bmxxMWxBak92YlZKbmdJd1dIOVNkZAp3RG01eGEyVnlNTlUrcDZVa2FsZFpHUjFGdGdKRFl3aVh1a0NBd0VBQWFONE1IWXdEZ1lEVlIwUEFRSC9CQVFECkFnV2dNQjBHQTFVZEpRUVdNQlFHQ0NzR0FRVUZCd01CQmdnckJnRUZCUWNEQWpBTUJnTlZIUk1CQWY4RUFqQUEKTUI4R0ExVWRJd1FZTUJhQUZGakdndnYxK1B3OURzR0JVMVZNcDZiMEdsbWNNQllHQTFVZEVRUVBNQTJDQzNOagpZVzV1WlhJdFlYQnBNQTBHQ1NxR1NJYjNEUUVCQ3dVQUE0SUJBUUJmWjFyZERzZ1ZJc1YxR0pqbDFMZUpvZ2hvCnVLUmkwRnNZdUVqTUY4NUVlanVtcGdGNFRVOFBuUHF1TFVXajNUQmUxbjJlMnQwTkl2ZDdTWDd2Sm5MQk03QjMKOUNZQ3hUQnZ0VGZWZjFoUVF3aDNjdC9kSWk1eGtjRWZNMnljSzByTnRFZzJlTHFjOTM1OWJXbk1ocUwrd3VFdQpMcW5BTUpXQmVxcWhzQzFxMFFLQ3ZrQUZyYTVXOVpEdXlyd1lKMk9Ham1Vamw5dTByTm45NHFOOGlhNEZsREswCmlDQnQzTjdjbGZKb2UrODRHMGtseWh0WXdiN29IN0JsQmVZc0tCVHNUTW85a2tPTG84eTVnZzYrTGtLUmlMNFIKVDB2TmJCR04vWEt0VDB4UkZRUzErdUlxc2VhTXdXSHAzSlZNRk5jeEI1VzNlVnBCUHhJQThsUUtDVXVPCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    tls.key: c3RhbmQtaW4tNWJjZDk0ZDAxZGRkMjZkZA==
  kind: Secret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:/Secret:ns/scanner-tls
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T12:12:43Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          ".": {}
          "f:ca.crt": {}
          "f:ca.key": {}
          "f:tls.crt": {}
          "f:tls.key": {}
        "f:metadata":
          "f:annotations":
            ".": {}
            "f:argocd.argoproj.io/tracking-id": {}
            "f:helm.sh/hook": {}
            "f:kubectl.kubernetes.io/last-applied-configuration": {}
          "f:labels":
            ".": {}
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
        "f:type": {}
      manager: argocd-controller
      operation: Update
      time: "2026-12-25T12:12:43Z"
    name: scanner-tls
    namespace: ns
    uid: ba2c94be-cc15-4dc6-92be-5cdf0cc29e47
  type: Opaque
- apiVersion: v1
  data:
    issuer: c3RhbmQtaW4tODYxOGI2MjE0NzE0ODI3Ng==
    token: c3RhbmQtaW4tNjFkMTI1OTM1NDQ3MDcwMg==
  kind: Secret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:/Secret:ns/scanner-token
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
    creationTimestamp: "2026-12-25T12:12:35Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:issuer": {}
        "f:metadata":
          "f:annotations":
            "f:meta.helm.sh/release-name": {}
            "f:meta.helm.sh/release-namespace": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T12:12:35Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:token": {}
        "f:metadata":
          "f:annotations":
            "f:argocd.argoproj.io/tracking-id": {}
            "f:kubectl.kubernetes.io/last-applied-configuration": {}
      manager: argocd-controller
      operation: Update
      time: "2026-12-25T12:12:45Z"
    name: scanner-token
    namespace: ns
    uid: 718b5d60-0a36-44ec-b00a-39fc5b2c4fea
  type: Opaque
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:/PersistentVolumeClaim:ns/scanner-db
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"ns_scanner:/PersistentVolumeClaim:ns/scanner-db"},"labels":{"app.kubernetes.io/instance":"scanner","app.kubernetes.io/managed-by":"Helm"},"name":"scanner-db","namespace":"ns"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Mi"}},"storageClassName":"","volumeName":"ns"}}
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      pv.kubernetes.io/bind-completed: "yes"
    creationTimestamp: "2026-12-25T12:12:35Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-db
    namespace: ns
    uid: 7a4fdef9-d7f1-4e88-98a4-5fe19fb2cd5f
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Mi
    storageClassName: ""
    volumeMode: Filesystem
    volumeName: ns
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Mi
    phase: Bound
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:apps/Deployment:ns/scanner-api
      deployment.kubernetes.io/revision: "1"
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"ns_scanner:apps/Deployment:ns/scanner-api","syncproof.dev/restart":"true"},"labels":{"app.kubernetes.io/instance":"scanner","app.kubernetes.io/managed-by":"Helm"},"name":"scanner-api","namespace":"ns"},"spec":{"selector":{"matchLabels":{"app":"scanner-api"}},"template":{"metadata":{"labels":{"app":"scanner-api"}},"spec":{"containers":[{"command":["sleep","2147483647"],"env":[{"name":"DATABASE_PASSWORD","valueFrom":{"secretKeyRef":{"key":"password","name":"scanner-db"}}},{"name":"TOKEN","valueFrom":{"secretKeyRef":{"key":"token","name":"scanner-token"}}}],"image":"registry.test/busybox:1","name":"api","volumeMounts":[{"mountPath":"/tls","name":"tls"},{"mountPath":"/admin","name":"admin"}]}],"terminationGracePeriodSeconds":1,"volumes":[{"name":"tls","secret":{"secretName":"scanner-tls"}},{"name":"admin","secret":{"secretName":"scanner-htpasswd"}}]}}}}
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      syncproof.dev/restart: "true"
    creationTimestamp: "2026-12-25T12:12:35Z"
    generation: 2
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-api
    namespace: ns
    uid: 969a52d7-eda8-44d2-b142-193e8708bcc6
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: scanner-api
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: scanner-api
      spec:
        containers:
        - command:
          - sleep
          - "2147483647"
          env:
          - name: DATABASE_PASSWORD
            valueFrom:
              secretKeyRef:
                key: password
                name: scanner-db
          - name: TOKEN
            valueFrom:
              secretKeyRef:
                key: token
                name: scanner-token
          image: registry.test/busybox:1
          imagePullPolicy: IfNotPresent
          name: api
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
          - mountPath: /tls
            name: tls
          - mountPath: /admin
            name: admin
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
        volumes:
        - name: tls
          secret:
            defaultMode: 420
            secretName: scanner-tls
        - name: admin
          secret:
            defaultMode: 420
            secretName: scanner-htpasswd
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-25T12:12:38Z"
      lastUpdateTime: "2026-12-25T12:12:38Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:12:35Z"
      lastUpdateTime: "2026-12-25T12:12:38Z"
      message: ReplicaSet "scanner-api-b68fc764c" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 2
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ns_scanner:apps/Deployment:ns/scanner-db
      deployment.kubernetes.io/revision: "1"
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"ns_scanner:apps/Deployment:ns/scanner-db","syncproof.dev/restart":"true"},"labels":{"app.kubernetes.io/instance":"scanner","app.kubernetes.io/managed-by":"Helm"},"name":"scanner-db","namespace":"ns"},"spec":{"selector":{"matchLabels":{"app":"scanner-db"}},"strategy":{"type":"Recreate"},"template":{"metadata":{"labels":{"app":"scanner-db"}},"spec":{"containers":[{"command":["sh","-ec","[ -e /data/password ] || printf %s \"$PASSWORD\" \u003e /data/password\n[ \"$PASSWORD\" = \"$(cat /data/password)\" ] || { echo \"password authentication failed\"; exit 1; }\nexec sleep 2147483647\n"],"env":[{"name":"PASSWORD","valueFrom":{"secretKeyRef":{"key":"password","name":"scanner-db"}}}],"image":"registry.test/busybox:1","name":"database","volumeMounts":[{"mountPath":"/data","name":"data"}]}],"terminationGracePeriodSeconds":1,"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"scanner-db"}}]}}}}
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      syncproof.dev/restart: "true"
    creationTimestamp: "2026-12-25T12:12:35Z"
    generation: 2
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-db
    namespace: ns
    uid: cb505e65-e294-4ec5-bc55-bc03932b59b1
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: scanner-db
    strategy:
      type: Recreate
    template:
      metadata:
        labels:
          app: scanner-db
      spec:
        containers:
        - command:
          - sh
          - -ec
          - |
            [ -e /data/password ] || printf %s "$PASSWORD" > /data/password
            [ "$PASSWORD" = "$(cat /data/password)" ] || { echo "password authentication failed"; exit 1; }
            exec sleep 2147483647
          env:
          - name: PASSWORD
            valueFrom:
              secretKeyRef:
                key: password
                name: scanner-db
          image: registry.test/busybox:1
          imagePullPolicy: IfNotPresent
          name: database
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
          - mountPath: /data
            name: data
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
        volumes:
        - name: data
          persistentVolumeClaim:
            claimName: scanner-db
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-25T12:12:38Z"
      lastUpdateTime: "2026-12-25T12:12:38Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:12:35Z"
      lastUpdateTime: "2026-12-25T12:12:38Z"
      message: ReplicaSet "scanner-db-749fb8f966" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 2
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
