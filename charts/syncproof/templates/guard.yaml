{{- $action := get (dict "warn" "Warn" "deny" "Deny") (toString .Values.guard) }}
{{- if $action }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "guard needs Kubernetes 1.30 or later, which has ValidatingAdmissionPolicy, and this is %s. Leave guard off, or pass --kube-version to helm template." .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $name := printf "%s.%s.guard" (include "syncproof.fullname" .) .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
spec:
  # Syncs go through if the CRD is gone or an expression fails.
  failurePolicy: Ignore
  paramKind:
    apiVersion: syncproof.dev/v1alpha1
    kind: DriftReport
  matchConstraints:
    resourceRules:
      - apiGroups: [argoproj.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [applications]
  matchConditions:
    - name: starts-an-operation
      expression: has(object.operation) && !has(oldObject.operation)
    - name: is-no-dry-run
      expression: "!object.?operation.?sync.?dryRun.orValue(false)"
    - name: is-not-being-deleted
      expression: "!has(object.metadata.deletionTimestamp)"
  variables:
    - name: isSubject
      expression: >-
        params.spec.subject.kind == 'Application' && params.spec.subject.name == object.metadata.name &&
        params.spec.subject.uid == object.metadata.uid
    # An operation that names no revision syncs the one that was last compared.
    - name: sync
      expression: >-
        object.operation.?sync.?revision.orValue('') != '' || object.operation.?sync.?revisions.orValue([]) != []
        ? object.operation.sync : object.?status.?sync.orValue({})
    - name: revisions
      expression: >-
        variables.sync.?revisions.orValue([]) != []
        ? variables.sync.revisions.map(revision, string(revision)) : [string(variables.sync.?revision.orValue(''))]
    - name: allowed
      expression: >-
        object.metadata.?annotations[?'syncproof.dev/allow-sync'].orValue('').split(',').map(entry, entry.trim())
    - name: named
      expression: >-
        variables.revisions.filter(revision, variables.allowed.exists(entry, entry != '' &&
        (revision == entry || (size(entry) >= 7 && size(revision) >= 40 && revision.startsWith(entry)))))
    # Of several sources, each commit must be named. A chart version alone would let every later commit through.
    - name: isAllowed
      expression: >-
        variables.named != [] && variables.revisions.all(revision, size(revision) < 40 || revision in variables.named)
  validations:
    - expression: "!variables.isSubject || variables.isAllowed"
      reason: Forbidden
      messageExpression: >-
        'A sync of ' + string(object.metadata.name) + ' is unsafe, because ' + string(params.status.unsafeSync) +
        ' To let this revision through, run `kubectl annotate -n ' + string(object.metadata.namespace) +
        ' applications.argoproj.io/' + string(object.metadata.name) + ' --overwrite syncproof.dev/allow-sync=' +
        (variables.revisions.join(',').matches('^[A-Za-z0-9._+:,/-]+$') ? variables.revisions.join(',') : 'REVISION') +
        '`, and remove the annotation after the sync.'
      message: >-
        A sync of this app would lose data or generated Secret values. `syncproof explain` says which, and how to keep
        them. To let one revision through, annotate the Application with syncproof.dev/allow-sync=REVISION.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ $action }}]
  # Without a namespace, the reports are looked for in the Application's namespace.
  paramRef:
    selector:
      matchLabels:
        syncproof.dev/sync-unsafe: "true"
    parameterNotFoundAction: Allow
  {{- with .Values.namespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: {{ toJson . }}
  {{- end }}
{{- end }}
