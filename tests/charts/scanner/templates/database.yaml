apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-db
  {{- include "scanner.labels" . | nindent 2 }}
  {{- if .Values.persistence.hook }}{{ include "scanner.hook" . | nindent 2 }}{{ end }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: {{ .Values.persistence.storageClass | quote }}
  {{- with .Values.persistence.volumeName }}
  volumeName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: 1Mi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-db
  {{- include "scanner.labels" . | nindent 2 }}
  {{- if .Values.restart }}{{ include "scanner.restart" . | nindent 2 }}{{ end }}
spec:
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: {{ .Release.Name }}-db
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-db
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: {{ .Values.image }}
          # Like Postgres, it takes the password from the environment only while its volume is empty.
          command:
            - sh
            - -ec
            - |
              [ -e /data/password ] || printf %s "$PASSWORD" > /data/password
              [ "$PASSWORD" = "$(cat /data/password)" ] || { echo "password authentication failed"; exit 1; }
              exec sleep 2147483647
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef:
                  name: {{ include "scanner.databaseSecret" . }}
                  key: password
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Release.Name }}-db
