{{- if ne (toString .Values.password.generate) "false" }}
apiVersion: v1
kind: Secret
metadata:
  name: ledger-db
  annotations: {helm.sh/hook: pre-install}
stringData:
  user: ledger
  password: {{ randAlpha 20 }}
{{- end }}
{{- if ne (toString (.Values.token | default dict).generate) "false" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: ledger-token
stringData:
  token: {{ randAlpha 20 }}
{{- end }}
{{- if ne (toString .Values.claim.create) "false" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ledger
  annotations: {helm.sh/hook: pre-install}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Mi
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: {{ .Values.image }}
          command: [sleep, "2147483647"]
          envFrom:
            - secretRef: {name: ledger-db}
            - secretRef: {name: ledger-token}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: ledger}
