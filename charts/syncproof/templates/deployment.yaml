{{- if and .Values.reportOnly .Values.repairs }}
{{- fail "reportOnly cannot be combined with repairs: set repairs to [], or turn reportOnly off" }}
{{- end }}
{{- if and .Values.reportOnly .Values.webhookUrl }}
{{- fail "reportOnly would stop all posts to webhookUrl: turn reportOnly off. With webhookUrl, nothing is restarted anyway" }}
{{- end }}
{{- if and .Values.namespaces (or .Values.ignoreNamespaces .Values.namespaceSelector) }}
{{- fail "ignoreNamespaces and namespaceSelector have no effect if namespaces is set: remove them, or remove namespaces" }}
{{- end }}
{{- $volumes := .Values.extraVolumes | default list }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- with include "syncproof.argocdApi" . | fromYaml }}
{{- $volumes = append $volumes (dict "name" "argocd-api" "projected" (dict "sources" (compact (list .token .ca)))) }}
{{- $mounts = append $mounts (dict "name" "argocd-api" "mountPath" "/etc/syncproof/argocd" "readOnly" true) }}
{{- end }}
{{- with include "syncproof.hubSecret" . }}
{{- if not $.Values.argocd.localCluster }}
{{- fail "hub.secretName needs argocd.localCluster: the names and URLs by which the hub knows this cluster" }}
{{- end }}
{{- if has $.Values.guard (list "warn" "deny") }}
{{- fail "guard has no effect in a spoke, because the Applications are on the hub: set it there, and hub.publishReports here" }}
{{- end }}
{{- $volumes = append $volumes (dict "name" "hub" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "hub" "mountPath" "/etc/syncproof/hub" "readOnly" true) }}
{{- else }}
{{- if .Values.hub | default dict | values | compact }}
{{- fail "hub.selector and hub.publishReports need hub.secretName" }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "syncproof.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncproof.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # The old pod keeps running until the new pod is ready. With required anti-affinity there may be no node for the
  # new pod, so one old pod may be removed first.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: {{ .Values.affinity | default dict | dig "podAntiAffinity" "requiredDuringSchedulingIgnoredDuringExecution" "" | empty | ternary 0 1 }}
  selector:
    matchLabels:
      {{- include "syncproof.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "syncproof.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "syncproof.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      containers:
        - name: syncproof
          image: {{ include "syncproof.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "syncproof.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- if .Values.enableMetricsByNamespace }}
            - name: METRICS_COUNT_BY_NAMESPACE
              value: enabled
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9090
          {{- range $probe, $path := dict "livenessProbe" "/livez" "readinessProbe" "/readyz" }}
          {{- $given := get $.Values $probe | default dict }}
          {{- $handler := empty (pick $given "exec" "grpc" "tcpSocket") | ternary (dict "httpGet" (dict "path" $path "port" "metrics")) dict }}
          {{ $probe }}:
            {{- merge (dict) $given $handler | toYaml | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $field, $value := dict "envFrom" .Values.envFrom "resources" .Values.resources "securityContext" .Values.securityContext "volumeMounts" $mounts }}
          {{- with $value }}
          {{ $field }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
      {{- $pod := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- range $field, $value := merge $pod (dict "securityContext" .Values.podSecurityContext "volumes" $volumes) }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicas) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "syncproof.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
