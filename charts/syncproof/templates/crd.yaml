{{- if .Values.crds.install }}
{{- /* Deleting the CRD would delete every report, and with them the baselines and pending restarts. */}}
{{- $crd := .Files.Get "files/driftreports.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "syncproof.labels" . | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{- toYaml $crd }}
{{- end }}
