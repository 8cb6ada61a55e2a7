# Each resource and field that 0.2 added. Stored objects must stay valid.
apiVersion: core.gslbdns.io/v1alpha1
kind: DNSRecord
metadata: {name: shop-https}
spec: {name: shop.cloud.example.com, type: HTTPS, values: ["1 . alpn=h2"], ttl: 60}
---
apiVersion: ops.gslbdns.io/v1alpha1
kind: Promotion
metadata: {name: to-us}
spec: {host: db.cloud.example.com, site: us, epoch: 2, force: true, expires: "2099-01-01T00:00:00Z"}
---
apiVersion: ops.gslbdns.io/v1alpha1
kind: Drain
metadata: {name: ramp}
spec: {site: eu, lastResort: true, percent: 80, ramp: {seconds: 600, fromPercent: 20, steps: 4}}
---
apiVersion: security.gslbdns.io/v1alpha1
kind: HostPolicy
metadata: {name: formats}
spec: {hosts: [db.cloud.example.com], namespaces: [default], probeSecrets: [token, ca.crt]}
---
apiVersion: core.gslbdns.io/v1alpha1
kind: Gslb
metadata: {name: db}
spec:
  resourceRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: db}
  strategy: {type: failover, tiers: [[eu], [us]], unlistedSites: Never, exclusive: {promotion: Majority}}
  probe: {protocol: GRPCS, port: 443, service: db, headersFrom: token, caBundleFrom: ca.crt}
---
apiVersion: core.gslbdns.io/v1alpha1
kind: Gslb
metadata: {name: near}
spec:
  resourceRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: near}
  strategy: {type: latency, latencyMarginMilliseconds: 25, sticky: {ipv4Prefix: 20, ipv6Prefix: 48}}
  probe: {enabled: false}
---
apiVersion: core.gslbdns.io/v1alpha1
kind: Gslb
metadata: {name: shop}
spec:
  resourceRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}
  strategy:
    type: geoip
    regions: [{networks: [198.51.100.0/24], sites: [eu], strict: true}]
  targets: [{name: cdn, hostname: shop.cdn.example.net, flatten: true}]
  views:
    - {name: inside, networks: [10.0.0.0/8], addresses: [10.0.0.1]}
    - name: office
      networks: [172.16.0.0/12]
      resourceRef: {apiVersion: v1, kind: Service, name: internal}
