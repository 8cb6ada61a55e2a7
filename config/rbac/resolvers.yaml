# With `controller.resolvers`, in the operator's namespace. Kubernetes does the deleting.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gslbdns-resolvers
  namespace: gslbdns
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, create, patch]
  # Each declared resolver's config, ledger and hosts ConfigMaps.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [create, patch]
