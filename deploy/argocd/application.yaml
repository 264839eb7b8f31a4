# Installs the chart from your copy of this repository. Replace repoURL and image.repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: syncproof
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/syncproof.git
    targetRevision: main
    path: charts/syncproof
    helm:
      valuesObject:
        image:
          repository: registry.example.com/syncproof
        replicas: 2
        rbac:
          aggregateToView: true
        serviceMonitor:
          enabled: true
        prometheusRule:
          enabled: true
  destination:
    server: https://kubernetes.default.svc
    namespace: syncproof
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
