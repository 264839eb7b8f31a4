apiVersion: v2
name: syncproof
description: Follows the chain from Git through Argo CD, vault and Secret to the pod, and reports the broken link
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix admits versions such as v1.27.0-eks-4f4795d.
kubeVersion: ">=1.27.0-0"
keywords: [argocd, gitops, secrets, reloader]
annotations:
  artifacthub.io/license: Apache-2.0
