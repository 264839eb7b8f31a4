# What the operators in the spokes may do on the hub. Each spoke logs in as its own ServiceAccount in this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: syncproof-spokes
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: syncproof-spoke
  namespace: argocd
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm]
    verbs: [get]
  # Only for hub.publishReports. docs/security.md says what a spoke can do with these two rules.
  - apiGroups: [syncproof.dev]
    resources: [driftreports]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [syncproof.dev]
    resources: [driftreports/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncproof-spoke
  namespace: argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: syncproof-spoke
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:serviceaccounts:syncproof-spokes
