# Installs the chart in each cluster whose Argo CD cluster Secret has the label below. Replace repoURL and
# image.repository.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: syncproof
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters:
        selector:
          matchLabels:
            syncproof.dev/spoke: "true"
  template:
    metadata:
      name: syncproof-{{ .nameNormalized }}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/syncproof.git
        targetRevision: main
        path: charts/syncproof
        helm:
          releaseName: syncproof
          valuesObject:
            image:
              repository: registry.example.com/syncproof
            argocd:
              namespaces: [argocd]
              localCluster: ["{{ .name }}", "{{ .server }}"]
            hub:
              secretName: syncproof-hub
              publishReports: true
      destination:
        server: "{{ .server }}"
        namespace: syncproof
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
