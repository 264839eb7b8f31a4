apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-api
  {{- include "scanner.labels" . | nindent 2 }}
  {{- if .Values.restart }}{{ include "scanner.restart" . | nindent 2 }}{{ end }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-api
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-api
      {{- if .Values.checksum }}
      annotations:
        checksum/secrets: {{ include (print .Template.BasePath "/secrets.yaml") . | sha256sum }}
      {{- end }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: {{ .Values.image }}
          command: [sleep, "2147483647"]
          env:
            - name: DATABASE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: {{ include "scanner.databaseSecret" . }}
                  key: password
            - name: TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.token.existingSecret | default (printf "%s-token" .Release.Name) }}
                  key: token
          volumeMounts:
            - name: tls
              mountPath: /tls
            - name: admin
              mountPath: /admin
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.tls.existingSecret | default (printf "%s-tls" .Release.Name) }}
        - name: admin
          secret:
            secretName: {{ .Values.admin.existingSecret | default (printf "%s-htpasswd" .Release.Name) }}
