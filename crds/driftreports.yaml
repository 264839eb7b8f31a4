apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: driftreports.syncproof.dev
spec:
  group: syncproof.dev
  names:
    kind: DriftReport
    plural: driftreports
    shortNames:
    - drift
    singular: driftreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.severity
      name: Severity
      type: string
    - jsonPath: .status.restart.phase
      name: Restart
      type: string
    - jsonPath: .status.application
      name: App
      type: string
    - jsonPath: .status.publisher.cluster
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].lastTransitionTime
      name: Since
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What syncproof knows about one object on the chain from Git to the pod.
        properties:
          spec:
            description: What syncproof knows about one object on the chain from Git to the pod.
            properties:
              subject:
                description: The object that the report is about.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  uid:
                    description: >-
                      The object's UID. An object with the same name and another UID is treated as a
                      new object.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                - uid
                type: object
                x-kubernetes-validations:
                - message: subject is immutable
                  rule: self == oldSelf
            required:
            - subject
            type: object
          status:
            nullable: true
            properties:
              application:
                description: The Argo CD Application that manages the subject.
                type: string
              conditions:
                default: []
                description: "`Ready`, and one condition for each link of the chain from Git to the pod."
                items:
                  properties:
                    lastTransitionTime:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              findings:
                description: The findings, most severe first.
                items:
                  description: A problem that syncproof has detected, with its evidence and its fix.
                  properties:
                    code:
                      description: The finding code, a stable name for this kind of problem.
                      type: string
                    evidence:
                      items:
                        type: string
                      type: array
                    fix:
                      default: ""
                      type: string
                    inherited:
                      description: >-
                        True if an Application's report repeats this finding from the report of an
                        object that the Application manages.
                      type: boolean
                    message:
                      type: string
                    object:
                      description: The object that the finding is about.
                      properties:
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    related:
                      description: >-
                        Other objects that are involved, such as the Secret that a workload lacks. They
                        link a finding to its cause.
                      items:
                        description: >-
                          An object of any kind, live or rendered. The namespace is empty for a
                          cluster-scoped object.
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                    severity:
                      description: |-
                        Critical means broken now or about to lose data. Warning means that the problem will cause trouble later. Info
                        is a hint, and never alerts.
                      enum:
                      - info
                      - warning
                      - critical
                      type: string
                    since:
                      description: When the problem was first seen.
                      format: date-time
                      type: string
                  required:
                  - code
                  - message
                  - object
                  - severity
                  - since
                  type: object
                type: array
              history:
                description: The last ten restarts of a workload that has opted in, oldest first.
                items:
                  properties:
                    cause:
                      description: The Secrets, ConfigMaps and keys that changed.
                      type: string
                    outcome:
                      description: >-
                        Completed, or Superseded if a later restart began first. The latest can also be
                        Rolling, Stuck or Reverted.
                      type: string
                    time:
                      description: When the restart started.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - outcome
                  - time
                  type: object
                type: array
              internal:
                description: The operator's internal state, in a versioned format. Not for users.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              omittedFindings:
                description: How many findings were left out because the list is limited in length.
                format: int32
                type: integer
              publisher:
                description: "On a hub, for an Application that deploys to another cluster: the operator there that publishes this report."
                nullable: true
                properties:
                  cluster:
                    description: The name or server URL of the cluster, as in the Application's destination.
                    type: string
                  durationSeconds:
                    description: For how long a write keeps all of that cluster's reports fresh.
                    format: int32
                    type: integer
                  renewTime:
                    description: When the operator in that cluster last wrote this report.
                    format: date-time
                    type: string
                required:
                - cluster
                - durationSeconds
                - renewTime
                type: object
              restart:
                description: The state of the restart, for a workload that has opted in.
                nullable: true
                properties:
                  phase:
                    description: >-
                      InSync, Debouncing, WaitingForRollout, Skipped, Held, Queued, Rolling, Stuck or
                      Reverted.
                    type: string
                  reason:
                    description: Why the restart is held or skipped, or how the pods are being replaced.
                    type: string
                  since:
                    description: When the phase or the reason last changed.
                    format: date-time
                    type: string
                required:
                - phase
                - since
                type: object
              severity:
                description: The severity of the worst finding.
                nullable: true
                type: string
              unsafeSync:
                description: |-
                  For an Application whose next sync is proved to lose data or generated values: what would be lost, and the way
                  out. The report then has the label syncproof.dev/sync-unsafe.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: DriftReport
        type: object
    served: true
    storage: true
    subresources:
      status: {}
