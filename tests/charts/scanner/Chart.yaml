apiVersion: v2
name: scanner
description: A chart that generates its own secrets and keeps them with lookup, which works under Helm and not under Argo CD
version: 0.1.0
