{{/*
The rules that a schema cannot state. A replica refuses such a config too, but only in its log:
it keeps the last good one, and fails at its next start.
*/}}
{{- define "gslbdns.check" -}}
{{- $config := include "gslbdns.config" . | fromJson -}}
{{- $mistakes := print
  (include "gslbdns.zoneMistakes" $config)
  (include "gslbdns.dnssecMistakes" .)
  (include "gslbdns.peerMistakes" .)
  (include "gslbdns.networkMistakes" $config)
  (include "gslbdns.probeMistakes" $config.probes)
  (include "gslbdns.sourceNatMistakes" .)
  (include "gslbdns.witnessMistakes" .)
  (include "gslbdns.secretMistakes" .)
  (include "gslbdns.latencyMistakes" .)
  (include "gslbdns.otherMistakes" .)
  (include "gslbdns.upgradeMistakes" .)
-}}
{{- with trim $mistakes }}{{ fail (print "wrong values:\n" .) }}{{ end -}}
{{- end -}}

{{- define "gslbdns.canonical" }}{{ lower . | trimSuffix "." }}{{ end -}}

{{- define "gslbdns.zoneMistakes" -}}
{{- $config := . -}}
{{- if not (or .zones (hasKey . "multicluster")) }}
zones: there is nothing to serve; add a zone, such as zones[0].name=cloud.example.com
{{- end -}}
{{- $domain := include "gslbdns.canonical" (dig "multicluster" "clusterDomain" "cluster.local" .) -}}
{{- if or (hasSuffix ".clusterset.local" (print "." $domain)) (eq $domain "local") }}
multicluster.clusterDomain: {{ $domain }} overlaps clusterset.local; give the kubelet's cluster domain
{{- end -}}
{{- $tags := concat (list .cluster) (keys (dig "fleet" "peers" dict .) (dig "k8gb" "peers" dict .)) -}}
{{- $names := list -}}
{{- $glued := list -}}
{{- range .zones -}}
  {{- $names = append $names (include "gslbdns.canonical" .name) -}}
  {{- range $server, $addresses := .nameservers -}}
    {{- if $addresses }}{{ $glued = append $glued (include "gslbdns.canonical" $server) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $index, $zone := .zones -}}
  {{- $name := index $names $index -}}
  {{- $parent := include "gslbdns.canonical" ($zone.parent | default "") -}}
  {{- if has $name (slice $names 0 $index) }}
zones[{{ $index }}].name: {{ $name }} is listed twice; keep one
  {{- end -}}
  {{- range list $domain "clusterset.local" -}}
    {{- if hasSuffix (print "." .) (print "." $name) }}
zones[{{ $index }}].name: {{ $name }} lies in {{ . }}; serve a zone that is delegated to this fleet
    {{- end -}}
  {{- end -}}
  {{- if and $parent (not (hasSuffix (print "." $parent) $name)) }}
zones[{{ $index }}].parent: {{ $parent }} is not above {{ $name }}; name the zone that delegates it
  {{- else if not $zone.nameservers -}}
    {{- range $tags -}}
      {{- $server := printf "ns-%s.%s" . $name -}}
      {{- if $parent -}}
        {{- $server = printf "gslb-ns-%s-%s.%s" . (trimSuffix (print "." $parent) $name | replace "." "-") $parent -}}
      {{- end -}}
      {{- if or (gt (len $server) 253) (regexMatch "^[^.]{64}" $server) }}
zones[{{ $index }}]: the nameserver name {{ $server }} is too long for DNS; shorten the tag
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- range $server, $_ := $zone.nameservers -}}
    {{- $server = include "gslbdns.canonical" $server -}}
    {{- range $names -}}
      {{- if and (hasSuffix (print "." .) (print "." $server)) (not (has $server $glued)) }}
zones[{{ $index }}].nameservers: {{ $server }} lies in {{ . }} and has no address; list its addresses
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.dnssecMistakes" -}}
{{- range $index, $zone := .Values.zones -}}
  {{- if and ($zone.dnssec).secretName ($zone.dnssec).keys }}
zones[{{ $index }}].dnssec: it has both secretName and keys; keep one
  {{- else if and (hasKey $zone "dnssec") (not (or ($zone.dnssec).secretName (trim (($zone.dnssec).keys | default "")))) }}
zones[{{ $index }}].dnssec: it has neither secretName nor keys; name the Secret that holds the zone's key file
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.peerMistakes" -}}
{{- $own := lower .Values.cluster -}}
{{- if not $own }}
cluster: it is not set; give this cluster's tag, such as cluster=eu
{{- end -}}
{{- $seen := dict -}}
{{- range $section := list "fleet" "k8gb" -}}
  {{- range $tag, $endpoints := (index $.Values $section | default dict).peers -}}
    {{- $place := printf "%s.peers.%s" $section $tag -}}
    {{- if has $tag (list "true" "false") }}
{{ $place }}: YAML has read a tag such as no or on as {{ $tag }}; put it in quotes
    {{- end -}}
    {{- if and $endpoints (ne (lower $tag) $own) -}}
      {{- with get $seen (lower $tag) }}
{{ $place }}: it is {{ . }} too; keep one
      {{- end -}}
      {{- $_ := set $seen (lower $tag) $place -}}
      {{- if and (eq $section "fleet") (not (include "gslbdns.fleetSecret" $)) }}
{{ $place }}: a peer needs credentials; set fleet.secretName or fleet.certificate.issuerRef
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.networkMistakes" -}}
{{- $lists := dict "probes.allow" .probes.allow "probes.networks" .probes.networks "dns.rateLimit.exempt" (dig "rateLimit" "exempt" list .dns) "dns.trustedResolvers" .dns.trustedResolvers -}}
{{- range $index, $landmark := (.latency).landmarks -}}
  {{- $_ := set $lists (printf "latency.landmarks[%d].networks" $index) $landmark.networks -}}
{{- end -}}
{{- range $place, $networks := $lists -}}
  {{- range toStrings ($networks | default list) -}}
    {{- if and (contains "/" .) (ne (include "gslbdns.hostBits" .) "0") }}
{{ $place }}: {{ . }} has host bits set; give the network's first address
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* 0 where no bit past the prefix is set. */}}
{{- define "gslbdns.hostBits" -}}
{{- $address := first (splitList "/" .) -}}
{{- $bits := "" -}}
{{- if contains ":" $address -}}
  {{- $zeros := repeat (sub 8 (len (compact (splitList ":" $address))) | int) ":0" -}}
  {{- range compact (splitList ":" (replace "::" (print $zeros ":") $address)) -}}
    {{- $bits = printf "%s%016b" $bits (int (print "0x" .)) -}}
  {{- end -}}
{{- else -}}
  {{- range splitList "." $address }}{{ $bits = printf "%s%08b" $bits (atoi .) }}{{ end -}}
{{- end -}}
{{- ternary 1 0 (contains "1" (substr (atoi (last (splitList "/" .))) (len $bits) $bits)) -}}
{{- end -}}

{{/* The schema's refusals quote the value, so those that may be secret are checked here. */}}
{{- define "gslbdns.probeMistakes" -}}
{{- with .default -}}
  {{- if and (eq .protocol "TCP") (not .port) }}
probes.default: a TCP probe has no port; add one
  {{- end -}}
  {{- if and (eq .protocol "TCP") (or .path .statuses .bodyContains .headers) }}
probes.default: path, statuses, bodyContains and headers mean nothing over TCP; remove them, or use HTTP or HTTPS
  {{- end -}}
  {{- $protocol := .protocol | default "HTTP" -}}
  {{- if and (not (hasSuffix "S" $protocol)) (or .caBundle .caBundleFrom .insecureSkipVerify) }}
probes.default: caBundle, caBundleFrom and insecureSkipVerify need TLS; set protocol: HTTPS or GRPCS
  {{- end -}}
  {{- if and .caBundle .caBundleFrom }}
probes.default: there are both caBundle and caBundleFrom; keep one
  {{- end -}}
  {{- if and (eq $protocol "TCP") .headersFrom }}
probes.default: headersFrom means nothing over TCP; remove it
  {{- end -}}
  {{- if and (hasPrefix "GRPC" $protocol) (or .path .statuses .bodyContains) }}
probes.default: path, statuses and bodyContains mean nothing to gRPC; remove them, or use HTTP or HTTPS
  {{- end -}}
  {{- if and .service (not (hasPrefix "GRPC" $protocol)) }}
probes.default: service means something only to gRPC; use GRPC or GRPCS
  {{- end -}}
  {{- range $key, $name := pick . "headersFrom" "caBundleFrom" -}}
    {{- if not (regexMatch "^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$" $name) }}
probes.default.{{ $key }}: this is not a file's name; use letters, digits, dots and hyphens
    {{- end -}}
  {{- end -}}
  {{- if and (hasKey . "path") (not (regexMatch "^/[!-~]*$" .path)) }}
probes.default.path: this is not a path; start with / and percent-encode any space
  {{- end -}}
  {{- range toStrings (.statuses | default list) -}}
    {{- if gt (first (splitList "-" .)) (last (splitList "-" .)) }}
probes.default.statuses: {{ . }} is not a rising range; write the lower status first
    {{- end -}}
  {{- end -}}
  {{- range $name, $value := .headers -}}
    {{- if not (regexMatch "^[A-Za-z0-9_.-]{1,128}$" $name) }}
probes.default.headers: a key is not a header's name; use letters, digits and hyphens
    {{- else if has (lower $name) (list "connection" "content-length" "transfer-encoding" "upgrade") }}
probes.default.headers: the probe sets {{ $name }} itself; remove this header
    {{- else if not (and (kindIs "string" $value) (le (len $value) 4096) (regexMatch "^[ -~]*$" $value)) }}
probes.default.headers.{{ $name }}: the value is not a line of text; give up to 4,096 printable ASCII characters, in quotes
    {{- end -}}
  {{- end -}}
  {{- if and (hasKey . "caBundle") (not (regexMatch `-----BEGIN CERTIFICATE-----\s+[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----` .caBundle)) }}
probes.default.caBundle: this is not a PEM certificate; paste the text from -----BEGIN CERTIFICATE----- on
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.sourceNatMistakes" -}}
{{- $dns := .Values.dns -}}
{{- $hidden := include "gslbdns.sourceNat" . -}}
{{- if and $hidden (hasKey $dns "sourceNat") (not $dns.sourceNat) }}
dns.sourceNat: {{ $hidden }}, so every sender would seem to be inside a view; mend that, or remove this
{{- else if and $dns.trustedResolvers (or $hidden $dns.sourceNat) }}
dns.trustedResolvers: {{ $hidden | default "dns.sourceNat is set" }}, so every sender would seem to be trusted; mend that, or remove this
{{- else if and $dns.trustedResolvers (eq .Values.service.type "ClusterIP") (not (hasKey $dns "sourceNat")) }}
dns.trustedResolvers: a ClusterIP is taken to be behind a proxy; if it is not, set dns.sourceNat: false
{{- end -}}
{{- end -}}

{{- define "gslbdns.witnessMistakes" -}}
{{- $members := list (lower .Values.cluster) -}}
{{- range $tag, $endpoints := .Values.fleet.peers }}{{ if $endpoints }}{{ $members = append $members (lower $tag) }}{{ end }}{{ end -}}
{{- $serving := $members -}}
{{- range toStrings (.Values.fleet.witnesses | default list) -}}
  {{- $serving = without $serving (lower .) -}}
  {{- if not (has (lower .) $members) }}
fleet.witnesses: {{ . }} is not in fleet.peers; list it there too
  {{- else if not $serving }}
fleet.witnesses: every cluster is a witness; list only those with no sites
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.secretMistakes" -}}
{{- $providers := pick (.Values.delegation | default dict) "rfc2136" "gssTsig" "infoblox" -}}
{{- if gt (len $providers) 1 }}
delegation: it has several of rfc2136, gssTsig and infoblox; keep one
{{- else if and $providers (not .Values.delegation.secretName) }}
delegation.secretName: it is not set; name the Secret that holds the credentials' files
{{- end -}}
{{- range $index, $key := (.Values.acme).keys -}}
  {{- if not $.Values.acme.secretName }}
acme.secretName: it is not set; name the Secret that holds the keys' files
  {{- else if not (regexMatch "^[A-Za-z0-9_-][A-Za-z0-9._-]*$" $key.file) }}
acme.keys[{{ $index }}].file: this is no key of a Secret; give the file's name alone
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.latencyMistakes" -}}
{{- $listed := list -}}
{{- range $index, $landmark := (.Values.latency).landmarks -}}
  {{- if not (regexMatch `^([0-9.]+|\[.+\]):[0-9]+$` $landmark.address) }}
latency.landmarks[{{ $index }}].address: {{ $landmark.address }} has no IP address; give address:port
  {{- end -}}
  {{- range uniq (toStrings $landmark.networks) -}}
    {{- if has . $listed }}
latency.landmarks[{{ $index }}].networks: {{ . }} has two landmarks; keep it under one
    {{- end -}}
    {{- $listed = append $listed . -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gslbdns.otherMistakes" -}}
{{- with .Values.geoip -}}
  {{- if and (or .volume .field) (not .database) }}
geoip.database: it is not set; give the file's path within geoip.volume
  {{- else if regexMatch "(^|/)[.][.]?$|/$" (.database | default "") }}
geoip.database: {{ .database }} is a folder; give the file's path within geoip.volume
  {{- else if and .database (not .volume) }}
geoip.volume: it is not set; give the volume that holds {{ .database }}
  {{- end -}}
{{- end -}}
{{- with .Values.fleet.trust -}}
  {{- if and .configMapName .secretName }}
fleet.trust: it names both the ConfigMap {{ .configMapName }} and the Secret {{ .secretName }}; keep one
  {{- else if and (or .configMapName .secretName) (not (include "gslbdns.fleetSecret" $)) }}
fleet.trust: this cluster has no certificate; set fleet.secretName or fleet.certificate.issuerRef
  {{- else if and (not (or .configMapName .secretName)) (ne (.key | default "ca.crt") "ca.crt") }}
fleet.trust.key: nothing is named that holds {{ .key }}; set fleet.trust.configMapName or fleet.trust.secretName
  {{- end -}}
{{- end -}}
{{- range $label, $_ := include "gslbdns.selector" . | fromYaml -}}
  {{- if hasKey $.Values.podLabels $label }}
podLabels: the Services select pods by {{ $label }}; leave it out
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Client-side apply cannot add TCP 53 beside UDP 53, and reports success without it. */}}
{{- define "gslbdns.upgradeMistakes" -}}
{{- if and .Release.IsUpgrade .Values.zones (not .Values.service.split) -}}
  {{- $name := print (include "gslbdns.name" .) "-dns" -}}
  {{- $live := lookup "v1" "Service" .Release.Namespace $name -}}
  {{- $serverSide := false -}}
  {{- range dig "metadata" "managedFields" list $live -}}
    {{- if and (eq .operation "Apply") (not .subresource) }}{{ $serverSide = true }}{{ end -}}
  {{- end -}}
  {{- if and (eq (len (dig "spec" "ports" list $live)) 1) (not $serverSide) }}
service.split: client-side apply cannot add TCP to {{ $name }}; run this, then upgrade again:
  kubectl -n {{ .Release.Namespace }} patch service {{ $name }} --type json -p '[{"op":"add","path":"/spec/ports/-","value":{"name":"dns-tcp","protocol":"TCP","port":53,"targetPort":5353}}]'
  {{- end -}}
{{- end -}}
{{- end -}}
