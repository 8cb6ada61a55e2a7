apiVersion: v2
name: gslbdns
description: A global load-balancing nameserver for Kubernetes
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.31.0-0"
keywords: [dns, gslb, failover, multicluster]
