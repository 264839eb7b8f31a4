# Recorded by `make e2e-argocd`.
at: "2026-12-25T12:12:39Z"
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    creationTimestamp: "2026-12-25T12:12:38Z"
    generation: 2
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
      lastTransitionTime: "2026-12-25T12:12:39Z"
      status: Healthy
    reconciledAt: "2026-12-25T12:12:38Z"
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
      revision: 0e2f294d347a0ecad346421c2fc6024f45d2fde7
      status: OutOfSync
- apiVersion: v1
  data:
    password: c3RhbmQtaW4tM2M3MmZjYzEyNDUyMDMzNQ==
  kind: Secret
  metadata:
    annotations:
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T12:12:35Z"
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
      time: "2026-12-25T12:12:35Z"
    name: scanner-db
    namespace: ns
    uid: d9dddb09-35ba-421c-a760-bd79e8951f5e
  type: Opaque
- apiVersion: v1
  data:
    htpasswd: c3RhbmQtaW4tZDQ5ZjQ5YTlkZTBhMmVjNw==
  kind: Secret
  metadata:
    annotations:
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
      time: "2026-12-25T12:12:35Z"
    name: scanner-htpasswd
    namespace: ns
    uid: 1d22090f-73c5-47b1-b581-b1bcdace83b7
  type: Opaque
- apiVersion: v1
  data:
    ca.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURGVENDQWYyZ0F3SUJBZ0lRSWtTZEVSOWRsRjM4Q2VXNFF0M2hxVEFOQmdrcWhraUc5dzBCQVFzRkFEQVYKTVJNd0VRWURWUVFERXdwelkyRnVibVZ5TFdOaE1CNFhEVEkyTVRJeU5URXlNVEl6TkZvWERUTTJNVEl5TWpFeQpNVEl6TkZvd0ZURVRNQkVHQTFVRUF4TUtjMk5oYm01bGNpMWpZVENDQVNJd0RRWUpLb1pJaHZjTkFRRUJCUUFECmdnRVBBRENDQVFvQ2dnRUJBTW05azlEMzhTd2RaWDBuTGgrVGJtRmNDUGl0WGxqRHZxeHNDeS9RYXRTUGtPdFQKckk3bXJGNUZSMlBXUTExTXNWcXJzRVNHT09nTkxiazZIQlBLV2o1ekg2SGVuaUFXa2VFcHV5ckl0Z1BWVVlPTQpFYnBHc0VBdUJMNHcrMDVDVHJwQy90REJwL3U5RjlBZEhiMmtFZThDampLeHlIRjk2R0Z6MWdBMWcrcC93ZTNMCjlPaitnSGpEcWhvNWlySmdvRjhRVkladlRENlUxYURSWjJwazVPRDdDZzZnRzlwUjk2a3JBZ3VrKzcvK3JUZzUKMUg1MS9BbytNYmlPVTVzT2pETU8zVzFDSGF3YUVvbkRhYlk4MEVYcW00L0dSYytzMnllVjQ0OW9iRlV1M0dyRwpTazNUaHdodktYYVFYM3NIYUdiVStoYUs1anhzUzdERE01Y0N6N2tDQXdFQUFhTmhNRjh3RGdZRFZSMFBBUUgvCkJBUURBZ0trTUIwR0ExVWRKUVFXTUJRR0NDc0dBUVVGQndNQkJnZ3JCZ0VGQlFjREFqQVBCZ05WSFJNQkFmOEUKQlRBREFRSC9NQjBHQTFVZERnUVdCQlRpN3dTUE1uTk1lUkVxQjVnamtzQzBvWE1aRlRBTkJna3Foa2lHOXcwQgpBUXNGQUFPQ0FRRUFpYnh2UGh5RVRSR2pLdmNDamltZnBkM1BCMStpODA2OTB6VStlSVZmUmxaMXplbXM0SW54CkZTZ1h6VVZ1U1kwSFlNcGxyUCtUTnF5aG16VS92bWl0SW9LTm85VE4zTGdVS05aMGd4bnpidHJNdDJSQlljUXYKbzNraG1DR2hHUjhtSU5KbVZWNTNBSE5YalRqdUpodXhQQnc4UkdDRUt4S0IrVnVuVnlZaHdIa20rdVZEZzQ3KwpTMmZTZ096OXcwU3BTMlZ3dGEwYjVWbGdqRDZGWjQ4ZlFtWFZwNHVURnZKemRFT1FBK2VqaS9WT0p4QkV4LzV6CkNRYnB1KzZYZFhFL3ZscFpRYXlpdUhNbnUyTm14WGxVZGg2aDFzamJhd3dOY0hTcjRwcDdjeEJ2UGRXNG1DSzcKY3RQc2cweWR3R2JrTDdjN3BMS1A4L2sxMEprVzZnWDE5UT09Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    ca.key: c3RhbmQtaW4tOGY5YTMzOWQ2NmYwNDA4NA==
    tls.crt: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURLVENDQWhHZ0F3SUJBZ0lRUG5tUUNhcGNRVm5RSWtONVNGdm9nVEFOQmdrcWhraUc5dzBCQVFzRkFEQVYKTVJNd0VRWURWUVFERXdwelkyRnVibVZ5TFdOaE1CNFhEVEkyTVRJeU5URXlNVEl6TkZvWERUSTNNVEl5TlRFeQpNVEl6TkZvd0VqRVFNQTRHQTFVRUF4TUhjMk5oYm01bGNqQ0NBU0l3RFFZSktvWklodmNOQVFFQkJRQURnZ0VQCkFEQ0NBUW9DZ2dFQkFNdHhrblg3SGZpaThIM0NaNzZSUXlhekFuVHhPOTdCdDZubFZDOE1lV2ZTV2pyWkVqcFAKUnVRdWlBdVhGVExHZVZkZERVNU8rSUVmOGRvaFpjWEJtVkpSM2JaNU5DRi9QOCtDUWZsNE9zcGRFSFF5TGhXbwpVVXJtTm50NnpxYWdnMjRuOStyaEcvdFhHdGh4RzZkOEhKaUlqb2tDNCsvcnBZVWVadDNnQ0dnWlB0andxUWRjCnJHc2JyRmlhYUlHajBmbTZzMFM4MEFqT25RVUFralI2VnBpbXFNVzdXZDROS0tDaTZNNVZudDZSd3FkeEx5TGcKczVCQnZ0MjJlbURBOFI1WUhlOWtpWEluRUdmWGRyS2Npb2t3V2FWUEZQODJyM2xpSG1SOUtQM2l4Sy9rR3VvNgpMSk94cHY1UnJuVFZmTzBiYko1elg3M3lkVmxxUVcva0tTOENBd0VBQWFONE1IWXdEZ1lEVlIwUEFRSC9CQVFECkFnV2dNQjBHQTFVZEpRUVdNQlFHQ0NzR0FRVUZCd01CQmdnckJnRUZCUWNEQWpBTUJnTlZIUk1CQWY4RUFqQUEKTUI4R0ExVWRJd1FZTUJhQUZPTHZCSTh5YzB4NUVTb0htQ09Td0xTaGN4a1ZNQllHQTFVZEVRUVBNQTJDQzNOagpZVzV1WlhJdFlYQnBNQTBHQ1NxR1NJYjNEUUVCQ3dVQUE0SUJBUUNvTkx5Zm51ZERxSjF3cVFJTzFHdCtJK0wrCkoyNXNKTHVONzdzb01vN0xNeVNjWVdiTmhwQkMvZ2Q4SlFVdTZFd2pPdklsSVNxa0tPNjJmL2Y2UWg5bXBSdTAKTmhNVVZoRTNoN3FhZ0F4Q3RiTUpxUTZYWit3aDFSZ3VZNWhtSExNUnVudGdWSTE2WFZab0crOERiZFA0c0tmaQovQnJ0b25haFFpa2plRW9PSzlOZmdpTHMrRHJweFFyb21ETHZWT2lKZTMvQkRkVHB0ZWpyd3dZMHpoVkNXclg2CjkrNUo1S3lzazhJZS9aRzd4dklRUWx4cHVYc0dNZDlJWTZvWjY1Y21oSFoyYjBWVkJyUDVkL0t3MGs2dFVCdHkKWUFXT1NXbklWdGpHdE8zNTk2R2ZteVUrNFcra1psUCt5R29Vc1E5SzdXUkc1enh4clVibzdtQzZzWTg1Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    tls.key: c3RhbmQtaW4tNWYwNmRiYmQxOGRhMWQ0ZQ==
  kind: Secret
  metadata:
    annotations:
      helm.sh/hook: pre-install,pre-upgrade
    creationTimestamp: "2026-12-25T12:12:35Z"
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
      time: "2026-12-25T12:12:35Z"
    name: scanner-tls
    namespace: ns
    uid: 6b9e2160-4804-4fd2-8df3-c6314b1051c2
  type: Opaque
- apiVersion: v1
  data:
    issuer: c3RhbmQtaW4tODYxOGI2MjE0NzE0ODI3Ng==
    token: c3RhbmQtaW4tN2NhM2NjMzUzZTNmYmNkOQ==
  kind: Secret
  metadata:
    annotations:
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
      time: "2026-12-25T12:12:35Z"
    name: scanner-token
    namespace: ns
    uid: 718b5d60-0a36-44ec-b00a-39fc5b2c4fea
  type: Opaque
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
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
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: scanner
      meta.helm.sh/release-namespace: ns
      syncproof.dev/restart: "true"
    creationTimestamp: "2026-12-25T12:12:35Z"
    generation: 1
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
    creationTimestamp: "2026-12-25T12:12:35Z"
    generation: 1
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
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
