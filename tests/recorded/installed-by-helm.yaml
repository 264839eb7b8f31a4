# Recorded by `make e2e-argocd`.
at: "2026-12-25T11:58:42Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T11:58:40Z"
    generation: 2
    name: scanner
    namespace: ns
    uid: aaf59edd-2ef2-4716-856a-2fe3c5383769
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
      lastTransitionTime: "2026-12-25T11:58:42Z"
      status: Healthy
    reconciledAt: "2026-12-25T11:58:40Z"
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
      status: OutOfSync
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
      status: OutOfSync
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
      revision: 824066c43dbbdc866a05c98b75de279781ec9aa4
      status: OutOfSync
- apiVersion: v1
  data:
    password: c3RhbmQtaW4tMjhhOWQ0M2I1YTVlYjExYg==
  kind: Secret
  metadata:
    annotations:
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T11:58:35Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:password": {}
        "f:metadata":
          "f:annotations":
            "f:helm.sh/hook": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T11:58:35Z"
    name: scanner-db
    namespace: ns
    uid: 87e3032b-ecc4-42d4-a929-48b2e035287e
  type: Opaque
- apiVersion: v1
  data:
    htpasswd: c3RhbmQtaW4tZmI1ODVmMjg4OTFhNjY3MQ==
  kind: Secret
  metadata:
    annotations:
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
    creationTimestamp: "2026-12-25T11:58:36Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:htpasswd": {}
        "f:metadata":
          "f:annotations":
            "f:meta.helm.sh/release-name": {}
            "f:meta.helm.sh/release-namespace": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T11:58:36Z"
    name: scanner-htpasswd
    namespace: ns
    uid: b4d6a3ad-ee90-4f20-b773-f0912ff13647
  type: Opaque
- apiVersion: v1
  data:
    ca.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURGakNDQWY2Z0F3SUJBZ0lSQU5ML0RpNzd0T0lQdTM0L2dMaHc2dUF3RFFZSktvWklodmNOQVFFTEJRQXcKRlRFVE1CRUdBMVVFQXhNS2MyTmhibTVsY2kxallUQWVGdzB5TmpFeU1qVXhNVFU0TXpOYUZ3MHpOakV5TWpJeApNVFU0TXpOYU1CVXhFekFSQmdOVkJBTVRDbk5qWVc1dVpYSXRZMkV3Z2dFaU1BMEdDU3FHU0liM0RRRUJBUVVBCkE0SUJEd0F3Z2dFS0FvSUJBUUMxSk1IbzRHSkFSeDNPbi9WSTBEaUNlWXFpNnB0SVlNcG9iQ0FmcG83L2lhenoKc0lOYzlza1pQU015L3hyZ3ZyM0wwOUFGZDZoZEovdEcxYWhBL2xrUGNDejRlclc1dzFrY2tuQ2o2MG50QTZtNgp6ZTRESVFwWU1pazZIcGl3T3lRNzM3NjJYLzc5ZVU2UjhTaW5MUXFpbEgwOHMxYkd1Ri9EbkFuckFoN0ZLMmlDClVxai9xSC9HbWN3bkJUZXFkM2xNbk9CbTBobmVsTzBqU2I1UlhWa3lIMHpyd3EzNjZhVVJZbDRJVWIzNTlrdUcKRDBvMEFEaklhR2MvTWErZUhDWms3WTBCY3EzazIzSmdtc0pOK0ZCNVp6VC96Q0hpeXBsZHRaMTNkNThZSHpFWQpqbzNHSnVIcGM1MTV6UFh5ZnNoN2Y1SndZWlBxVDd3VUJCRWV1N0V4QWdNQkFBR2pZVEJmTUE0R0ExVWREd0VCCi93UUVBd0lDcERBZEJnTlZIU1VFRmpBVUJnZ3JCZ0VGQlFjREFRWUlLd1lCQlFVSEF3SXdEd1lEVlIwVEFRSC8KQkFVd0F3RUIvekFkQmdOVkhRNEVGZ1FVTjBKUmo0TDBJWU8wc1dhZUMrVEpLMTFSTmU0d0RRWUpLb1pJaHZjTgpBUUVMQlFBRGdnRUJBQW91RUpJZ1ExV0hmSmxKY3QreEFVdCthYnNOanlWSUdWeUR5bjhOQ2RnYVlYQ0xMWlduCnNBSnlwNVB0MXVmYkMveUEvbFR5WGliT3dqM2JPSmNtNXI0b2pKZHYvM3NhdW4yaTNTbnZ6Z3IxWUJNc0hqV3MKUlBCbkxKU2Q2czBqZ2luZnl4YjBSeTd0VnNOWFcyanBjemNGNVR1RXc0Ry94ZHRrOEVZV1VYZ0dZdHd1akIxcgp5OHRWL1RFaVZYV2EwT2cvOXpGTTlzY2RhYjNSNnl5L2NGWTZ4YVdLQjVQY1lDV0FhZGJ4bWs4QkJsUnNSZXVMCi9xUm9IY3hQZHFkS0F6TExUT3VtdnQzT0c1MnBQd2R3aitmdzZQazFWU0pEdmpjV3pjandpVmRqbWgvRGtVTkEKQXVaeUU0cEk4SlFrL09oOXZVa1Eycnl5WTRxTmRlN29tU0E9Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    ca.key: c3RhbmQtaW4tZTZkYzQ1YWYwZTQ3NWZmZg==
    tls.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURLakNDQWhLZ0F3SUJBZ0lSQU9YNTJ5TUVucVVhY2dENnM0K1Q3STR3RFFZSktvWklodmNOQVFFTEJRQXcKRlRFVE1CRUdBMVVFQXhNS2MyTmhibTVsY2kxallUQWVGdzB5TmpFeU1qVXhNVFU0TXpSYUZ3MHlOekV5TWpVeApNVFU0TXpSYU1CSXhFREFPQmdOVkJBTVRCM05qWVc1dVpYSXdnZ0VpTUEwR0NTcUdTSWIzRFFFQkFRVUFBNElCCkR3QXdnZ0VLQW9JQkFRRGFlSnFLQi9rMm9uY21UejlPZ0NjZk12NUYxVXA4aUNzMzc4L2lRVEpEaXNEMG5nOE4KVVJYY05BaE9pZGQ5c2s2M3NBZ2N4TFJ2bVhLY3lodEhLV2RIVGhIOGllandVWFBhb0JIVC9STTltMFkxTy96Kwp2ZGVxWjloemI3Tk5EZmVNb1hKa1FwaU0vV3lZVTdoMWhwVXFkRHR0NHNjM3M2a3dGQ0wvdGhyVGJFRVkrbzdPCjUzZUMyR2lIZDhPTVlVTEh1WCtkZjRjN2h3dlVVdEhxTlluUHd4Sk5qa21TMnBQdUpBS2tXSFNsTUlDTkxkUXQKWGU3QTNlK1F3M2R3VmwzdGYrdlJZNXIxeElMMlRxMHFhcUJZY0s0UWhpNWtoSkhzczRSVGt0c1cvc0s5Y3AyNgpZVUFLSUNTazY2T2hNWmNWTTYyOUdsSVgwWjltNUtQUVpzai9BZ01CQUFHamVEQjJNQTRHQTFVZER3RUIvd1FFCkF3SUZvREFkQmdOVkhTVUVGakFVQmdnckJnRUZCUWNEQVFZSUt3WUJCUVVIQXdJd0RBWURWUjBUQVFIL0JBSXcKQURBZkJnTlZIU01FR0RBV2dCUTNRbEdQZ3ZRaGc3U3hacDRMNU1rclhWRTE3akFXQmdOVkhSRUVEekFOZ2d0egpZMkZ1Ym1WeUxXRndhVEFOQmdrcWhraUc5dzBCQVFzRkFBT0NBUUVBakEvSUFHWmVZcS8yRm9UTjNSMHNGYTB1CklmYklBOHI4Y0hBS2Nyb1hnSVRQQ3puQkRxV0k5dDFsaU1ybU9LSkxjcTJBMUQrbHZaSUgyeU4ycEUwTEtxdzIKY0hqN0poQXplZW52aFJ2b3g3NWpSS0VxcHA4Qmp2WHRrTnU3MUZiR0x1L0dnWENhcWY4UmdJaXduYVR4M2ZiMApEOFhveGp4K0JOL1VQWHJESG9IRlp1alRuM1dRWjdMSGdIcFNHNVlJOEZnQzVTb2tJdm94NmNZM3QwcDlEZ2FICnpsZGRxTlFIS08wZWVSR0tKRE14aUlpa09CcW9XV1NZOUgxaE9FeUs2YXpSWUVPYVpzRi9WWTNnVmllalN0b2oKb1NsaXQzTzRWOGVEZkcxQ3ltNVU0eFIrbDI2bnBOVXNrNzViMjJicUYrbjI4dGV5dlFvaFdic3paUkVvN1E9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    tls.key: c3RhbmQtaW4tYmU5OTgzNGRiNjZmNzRhMg==
  kind: Secret
  metadata:
    annotations:
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T11:58:35Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:ca.crt": {}
          "f:ca.key": {}
          "f:tls.crt": {}
          "f:tls.key": {}
        "f:metadata":
          "f:annotations":
            "f:helm.sh/hook": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T11:58:35Z"
    name: scanner-tls
    namespace: ns
    uid: 9ed2ece0-651f-4340-b3ad-bbe69ca66bbe
  type: Opaque
- apiVersion: v1
  data:
    issuer: c3RhbmQtaW4tODYxOGI2MjE0NzE0ODI3Ng==
    token: c3RhbmQtaW4tNjZlODUxNWE4Nzg4MDM2OQ==
  kind: Secret
  metadata:
    annotations:
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
    creationTimestamp: "2026-12-25T11:58:36Z"
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:data":
          "f:issuer": {}
          "f:token": {}
        "f:metadata":
          "f:annotations":
            "f:meta.helm.sh/release-name": {}
            "f:meta.helm.sh/release-namespace": {}
          "f:labels":
            "f:app.kubernetes.io/instance": {}
            "f:app.kubernetes.io/managed-by": {}
      manager: helm
      operation: Apply
      time: "2026-12-25T11:58:36Z"
    name: scanner-token
    namespace: ns
    uid: 03ccb3a5-3b6d-4f47-9694-47a5d9157bcc
  type: Opaque
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      pv.kubernetes.io/bind-completed: "yes"
    creationTimestamp: "2026-12-25T11:58:36Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-db
    namespace: ns
    uid: 1e1aee85-d0f4-444d-a888-46933222bf3d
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
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      syncproof.dev/restart: "true"
    creationTimestamp: "2026-12-25T11:58:36Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-api
    namespace: ns
    uid: 16f57898-a83d-4c87-82a7-e24023d29cb6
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
    - lastTransitionTime: "2026-12-25T11:58:38Z"
      lastUpdateTime: "2026-12-25T11:58:38Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T11:58:36Z"
      lastUpdateTime: "2026-12-25T11:58:38Z"
      message: ReplicaSet "scanner-api-b68fc764c" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      syncproof.dev/restart: "true"
    creationTimestamp: "2026-12-25T11:58:36Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: scanner
      app.kubernetes.io/managed-by: Helm
    name: scanner-db
    namespace: ns
    uid: 6dc35565-28b9-43f1-b986-66e16ae052e6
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
    - lastTransitionTime: "2026-12-25T11:58:38Z"
      lastUpdateTime: "2026-12-25T11:58:38Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T11:58:36Z"
      lastUpdateTime: "2026-12-25T11:58:38Z"
      message: ReplicaSet "scanner-db-749fb8f966" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
