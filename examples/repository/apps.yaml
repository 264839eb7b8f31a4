# Two apps with the mistakes that `syncproof check examples/repository` finds. Do not deploy them.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/syncproof.git
    path: examples/repository/shop
  destination:
    name: in-cluster
    namespace: shop
  syncPolicy:
    automated:
      selfHeal: true
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: orders
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/syncproof.git
    path: examples/repository/orders
  destination:
    name: in-cluster
    namespace: orders
