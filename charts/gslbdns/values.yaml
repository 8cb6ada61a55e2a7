# Keys up to `image` are those of gslbdns's config file, less the paths and listeners that the
# chart sets. docs/reference/chart.md describes every value.
# Quote a tag that YAML would read as something else, such as "no" or "010".

# This cluster's tag, such as eu. Required.
cluster: ""

# The zones to serve, such as [{name: cloud.example.com}]. Required, unless multicluster is on.
# To sign one, name the Secret that holds the file from `gslbdns dnssec init`:
#   - name: cloud.example.com
#     dnssec: {secretName: dnssec-keys}
zones: []

fleet:
  # Tag to that cluster's fleet address, such as {us: "192.0.2.12:8443"}.
  peers: {}
  # How long a cluster may go unheard before it is lost. At least 1.
  # lostAfterSeconds: 4
  # The peers that only vote on exclusive hosts, and are in no NS set.
  # witnesses: [vm]
  # A Secret with ca.crt, tls.crt and tls.key. Peers need this or a certificate.
  secretName: ""
  certificate:
    # Has cert-manager issue the Secret, such as {name: gslbdns-fleet, kind: Issuer}.
    issuerRef: {}
  # The CAs to trust, in place of that Secret's ca.crt, which cert-manager overwrites. Name a
  # ConfigMap or a Secret. With cert-manager, the CA cannot be replaced safely without one.
  trust:
    configMapName: ""
    secretName: ""
    key: ca.crt
  service:
    enabled: true
    type: LoadBalancer
    port: 8443
    externalTrafficPolicy: Local
    annotations: {}
    loadBalancerClass: ""
    loadBalancerIP: ""
    loadBalancerSourceRanges: []

nameserver:
  # This cluster's glue. By default, the addresses of the DNS Service's load balancer.
  addresses: []

exposedAddresses: []
resolvers: []

# `default` probes the hosts whose Gslb has no probe, such as {default: {protocol: HTTP}}.
# `secretName` mounts the Secret whose keys a probe's headersFrom and caBundleFrom name.
probes: {}

# Keeps the NS records and glue in the parent zone. Each file is a key of the Secret.
# delegation:
#   secretName: parent-zone
#   rfc2136: {primary: "192.0.2.53:53", keyFile: delegation.key}

# TSIG keys for ACME's DNS-01 challenge. Each file is a key of the Secret.
# acme:
#   secretName: acme-keys
#   keys: [{file: shop.key, hosts: [shop.cloud.example.com]}]

# Every query, as JSON lines or dnstap:
# queryLog: {stdout: true}

# The client networks of `type: latency`:
# latency:
#   landmarks: [{address: "10.1.0.53:53", networks: [10.1.0.0/16]}]

log: {}
metrics: {}

dns:
  # A Secret whose key `cookie` holds 32 hex digits, so that replicas share DNS cookies.
  cookieSecretName: ""

geoip:
  # Any volume source, such as {persistentVolumeClaim: {claimName: geoip}}.
  volume: {}
  # The file's path within that volume.
  database: ""

controller:
  resolvers:
    # Lets operators declare more GslbResolvers, which run this chart's image.
    enabled: false

# On with `enabled: true`, or with any of the config file's keys, such as `clusterLocal: true`.
multicluster:
  # Keeps the roles of `objects` and `export` once they are off, to delete what they made.
  cleanUp: false
  service:
    # CoreDNS's config holds this address. Fix it, and it outlasts the Service.
    clusterIP: ""

# Clusters that still run k8gb:
# k8gb:
#   peers: {us: "192.0.2.2:53"}

shadow: false

# How long a stopping pod goes on answering. It must cover the load balancer's health checks.
shutdownSeconds: 30

image:
  # Push the image to your registry, and name it here.
  repository: gslbdns
  # By default, the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Port 53.
service:
  type: LoadBalancer
  # One Service for UDP and one for TCP. They must share an address.
  split: false
  # Local keeps the client's address, which geography, views, fences and the rate limit use.
  externalTrafficPolicy: Local
  annotations: {}
  loadBalancerClass: ""
  loadBalancerIP: ""
  loadBalancerSourceRanges: []

# The cluster's primary family comes first.
ipFamilies: [IPv4]

replicas: 2
# How long a new pod is ready before an old one stops, so that the load balancer finds it first.
minReadySeconds: 25
podDisruptionBudget:
  enabled: true
resources:
  requests: {cpu: 100m, memory: 192Mi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# By default, over zones and nodes where that is possible.
topologySpreadConstraints: []

crds:
  # Turn this off where something else, or another release, installs them.
  install: true

networkPolicy:
  enabled: false
  # NetworkPolicy peers. An empty list admits everyone.
  fleetFrom: []
  httpFrom:
    - podSelector: {}

serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
