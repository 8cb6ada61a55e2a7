{{/* The config file, as JSON: no text in it can be read as anything else. */}}
{{- define "gslbdns.config" -}}
{{- $values := deepCopy .Values -}}
{{- $name := include "gslbdns.name" . -}}
{{- /* Helm removes a key that is set to null only if values.yaml has it. */ -}}
{{- if not (kindIs "map" $values.k8gb) }}{{ $_ := unset $values "k8gb" }}{{ end -}}
{{- range $peers := list $values.fleet.peers ($values.k8gb).peers -}}
  {{- range $tag, $endpoints := $peers }}{{ if not $endpoints }}{{ $_ := unset $peers $tag }}{{ end }}{{ end -}}
{{- end -}}
{{- $config := pick $values "cluster" "zones" "exposedAddresses" "resolvers" "probes" "latency" "queryLog" "log" "k8gb" "shadow" "shutdownSeconds" -}}
{{- with $values.metrics }}{{ $_ := set $config "metrics" . }}{{ end -}}
{{- $_ := set $config "source" (dict "kubernetes" dict) -}}
{{- $_ = set $config "namespace" .Release.Namespace -}}
{{- $_ = set $config "stateDirectory" "/var/cache/gslbdns" -}}
{{- $_ = set $config "nameserver" (set $values.nameserver "services" (list (print $name "-dns"))) -}}

{{/* [::] takes IPv4 too, except on the HTTP listener, which the kubelet asks by the first family. */}}
{{- $any := ternary "[::]" "0.0.0.0" (has "IPv6" $values.ipFamilies) -}}
{{- $primary := ternary "[::]" "0.0.0.0" (eq "IPv6" (first $values.ipFamilies)) -}}
{{- $listen := dict "dns" (print $any ":5353") "http" (print $primary ":8080") -}}
{{- $_ = set $config "listen" $listen -}}

{{- $_ = set $config "dns" (omit $values.dns "cookieSecretName") -}}
{{- if $values.dns.cookieSecretName -}}
  {{- $_ = set $config.dns "cookieSecretFile" "/etc/gslbdns/cookie/cookie" -}}
{{- end -}}

{{- if not (hasKey $config.dns "sourceNat") -}}
  {{- /* Queries from outside reach a ClusterIP only through a proxy. */}}
  {{- if or (include "gslbdns.sourceNat" .) (eq $values.service.type "ClusterIP") }}{{ $_ = set $config.dns "sourceNat" true }}{{ end -}}
{{- end -}}
{{- with $values.delegation -}}
  {{- range $provider := pick . "rfc2136" "gssTsig" "infoblox" -}}
    {{- range $key, $file := $provider -}}
      {{- if hasSuffix "File" $key }}{{ $_ = set $provider $key (print "/etc/gslbdns/delegation/" $file) }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- $_ = set $config "delegation" (omit . "secretName") -}}
{{- end -}}
{{- with $values.acme -}}
  {{- range .keys }}{{ $_ = set . "file" (print "/etc/gslbdns/acme/" .file) }}{{ end -}}
  {{- $_ = set $config "acme" (omit . "secretName") -}}
{{- end -}}
{{- range $zone := $values.zones -}}
  {{- with $zone.dnssec -}}
    {{- if .secretName }}{{ $_ = set . "keys" (include "gslbdns.dnssecFolder" .secretName) }}{{ end -}}
    {{- $_ = unset . "secretName" -}}
  {{- end -}}
{{- end -}}
{{- $_ = set $config "probes" (omit $values.probes "secretName") -}}
{{- if $values.probes.secretName -}}
  {{- $_ = set $config.probes "secretsDirectory" "/etc/gslbdns/probes" -}}
{{- end -}}
{{- with $values.geoip.database -}}
  {{- $_ = set $config "geoip" (set (omit $values.geoip "volume") "database" (print "/etc/gslbdns/geoip/" .)) -}}
{{- end -}}

{{- $_ = set $config "controller" (omit $values.controller "resolvers") -}}
{{- if $values.controller.resolvers.enabled -}}
  {{- $secrets := list -}}
  {{- range $values.imagePullSecrets }}{{ $secrets = append $secrets .name }}{{ end -}}
  {{- $_ = set $config.controller "resolvers" (dict "image" (include "gslbdns.image" .) "serviceAccount" $name "imagePullSecrets" $secrets) -}}
{{- end -}}

{{- if include "gslbdns.fleetSecret" . -}}
  {{- $_ = set $listen "fleet" (print $any ":8443") -}}
  {{- $_ = set $config "fleet" (merge (dict "credentials" "/etc/gslbdns/fleet" "siblings" (print $name "-siblings:8443")) (pick $values.fleet "peers" "lostAfterSeconds" "witnesses")) -}}
{{- end -}}

{{- $multicluster := omit $values.multicluster "enabled" "cleanUp" "service" -}}
{{- if dig "enabled" (or $multicluster $values.multicluster.cleanUp) $values.multicluster -}}
  {{- $_ = set $listen "clusterDns" (print $any ":5354") -}}
  {{- $_ = set $config "multicluster" $multicluster -}}
{{- end -}}
{{- toPrettyJson $config -}}
{{- end -}}

{{/* Where the Secret of this name is mounted. No other zone or Secret bears on the path. */}}
{{- define "gslbdns.dnssecFolder" }}/etc/gslbdns/dnssec/{{ . }}{{ end -}}

{{/* Changes when a running replica could not follow the config. All else reloads with no roll. */}}
{{- define "gslbdns.restartDigest" -}}
{{- $config := include "gslbdns.config" . | fromJson -}}
{{- $fixed := pick $config "cluster" "source" "listen" "namespace" "stateDirectory" "shadow" "controller" -}}
{{- list $fixed (hasKey $config "k8gb") (dig "multicluster" "export" false $config) | toJson | sha256sum -}}
{{- end -}}

{{/* Why the DNS Service hides the senders' addresses, where its values show that. */}}
{{- define "gslbdns.sourceNat" -}}
{{- $service := .Values.service -}}
{{- $annotations := $service.annotations | default dict -}}
{{- $aws := "service.beta.kubernetes.io/aws-load-balancer-" -}}
{{- if or (eq (get $annotations (print $aws "nlb-target-type")) "ip") (eq (get $annotations (print $aws "type")) "nlb-ip") -}}
  {{- if not (contains "preserve_client_ip.enabled=true" (get $annotations (print $aws "target-group-attributes"))) -}}
an NLB's IP targets lack preserve_client_ip.enabled=true in {{ $aws }}target-group-attributes
  {{- end -}}
{{- else if and (ne $service.type "ClusterIP") (ne $service.externalTrafficPolicy "Local") -}}
service.externalTrafficPolicy is not Local
{{- end -}}
{{- end -}}
