# One cluster of a fleet of two. docs/reference/configuration.md lists every key.
cluster: eu
zones:
  - name: cloud.example.com
    parent: example.com
nameserver:
  addresses: [192.0.2.53]
listen:
  dns: 0.0.0.0:5353
  http: 127.0.0.1:8080
  fleet: 0.0.0.0:8443
source:
  kubernetes: {} # in a pod; or `directory: manifests`
stateDirectory: state
fleet:
  credentials: fleet/eu # from `gslbdns fleet init --out fleet eu us`
  peers:
    us: 198.51.100.53:8443
