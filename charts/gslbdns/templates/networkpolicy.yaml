{{- if .Values.networkPolicy.enabled }}
{{- $config := include "gslbdns.config" . | fromJson -}}
{{- $own := dict "podSelector" (dict "matchLabels" (include "gslbdns.selector" . | fromYaml)) -}}
{{- /* Egress stays open: probes go wherever Gslbs point, and DS lookups go to any resolver. */ -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gslbdns.metadata" (list . "") | nindent 2 }}
spec:
  {{- toYaml $own | nindent 2 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.httpFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if $config.fleet }}
    - ports: [{port: 8443, protocol: TCP}]
      {{- with .Values.networkPolicy.fleetFrom }}
      from: {{ append . $own | toJson }}
      {{- end }}
    {{- end }}
    {{- if hasKey $config "multicluster" }}
    - ports: [{port: 5354, protocol: UDP}, {port: 5354, protocol: TCP}]
      from: [{namespaceSelector: {}}]
    {{- end }}
{{- end }}
