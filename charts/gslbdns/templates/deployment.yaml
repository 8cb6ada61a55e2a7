{{- $name := include "gslbdns.name" . -}}
{{- $config := include "gslbdns.config" . | fromJson -}}
{{- $selector := include "gslbdns.selector" . | fromYaml -}}
{{- /* By volume. A Secret's name may have dots and 253 characters, which a volume's may not. */ -}}
{{- $dnssecSecrets := dict -}}
{{- range .Values.zones -}}
  {{- with (.dnssec).secretName }}{{ $_ := set $dnssecSecrets (print "dnssec-" (sha256sum . | trunc 16)) . }}{{ end -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gslbdns.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels:
        {{- merge dict $selector .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "gslbdns.io/config" (include "gslbdns.restartDigest" .)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add (ceil .Values.shutdownSeconds) 15 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{ toJson $selector }}
        {{- end }}
      {{- end }}
      containers:
        - name: gslbdns
          image: {{ include "gslbdns.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/gslbdns/config/config.yaml]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
            - {name: dns, containerPort: 5353, protocol: UDP}
            - {name: dns-tcp, containerPort: 5353, protocol: TCP}
            - {name: fleet, containerPort: 8443, protocol: TCP}
            {{- if hasKey $config "multicluster" }}
            - {name: cluster-dns, containerPort: 5354, protocol: UDP}
            - {name: cluster-dns-tcp, containerPort: 5354, protocol: TCP}
            {{- end }}
          {{- /*
          kube-proxy uses a terminating pod only while this probe passes, and a load balancer goes
          on sending to its node for a while. 0.1 ignores the URL's query.
          */}}
          readinessProbe:
            httpGet: {path: "/readyz?exclude=shutdown", port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          {{- /* Slow to fail, since a restart also stops the DNS workers, which may be answering. */}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/gslbdns/config, readOnly: true}
            - {name: state, mountPath: {{ $config.stateDirectory }} }
            - {name: tmp, mountPath: /tmp}
            {{- if $config.fleet }}
            - {name: fleet, mountPath: {{ $config.fleet.credentials }}, readOnly: true}
            {{- end }}
            {{- with $config.dns.cookieSecretFile }}
            - {name: cookie, mountPath: {{ dir . }}, readOnly: true}
            {{- end }}
            {{- range $section := list "acme" "delegation" }}
            {{- if (index $.Values $section).secretName }}
            - {name: {{ $section }}, mountPath: /etc/gslbdns/{{ $section }}, readOnly: true}
            {{- end }}
            {{- end }}
            {{- range $volume, $secret := $dnssecSecrets }}
            - {name: {{ $volume }}, mountPath: {{ include "gslbdns.dnssecFolder" $secret | quote }}, readOnly: true}
            {{- end }}
            {{- with $config.probes.secretsDirectory }}
            - {name: probes, mountPath: {{ . }}, readOnly: true}
            {{- end }}
            {{- if $config.geoip }}
            - {name: geoip, mountPath: /etc/gslbdns/geoip, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }} }
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with include "gslbdns.fleetSecret" . }}
        - name: fleet
          {{- $trust := $.Values.fleet.trust | default dict }}
          {{- if or $trust.configMapName $trust.secretName }}
          {{- /* cert-manager overwrites its Secret's ca.crt at each issuance, so that is left out. */}}
          projected:
            sources:
              - secret:
                  name: {{ quote . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              - {{ ternary "secret" "configMap" (empty $trust.configMapName) }}:
                  name: {{ $trust.configMapName | default $trust.secretName | quote }}
                  items: [{key: {{ $trust.key | default "ca.crt" | quote }}, path: ca.crt}]
          {{- else }}
          secret: {secretName: {{ quote . }} }
          {{- end }}
        {{- end }}
        {{- with .Values.dns.cookieSecretName }}
        - name: cookie
          secret: {secretName: {{ quote . }} }
        {{- end }}
        {{- /* These Secrets are optional, so that a deleted one is a fault now, and not first seen by the next pod. */}}
        {{- range $section := list "acme" "delegation" }}
        {{- with (index $.Values $section).secretName }}
        - name: {{ $section }}
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- end }}
        {{- range $volume, $secret := $dnssecSecrets }}
        - name: {{ $volume }}
          secret: {secretName: {{ quote $secret }}, optional: true}
        {{- end }}
        {{- with .Values.probes.secretName }}
        - name: probes
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- if $config.geoip }}
        - {{ merge (dict "name" "geoip") .Values.geoip.volume | toJson }}
        {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gslbdns.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
