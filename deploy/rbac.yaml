# What the coordinator needs in the shards' namespace. The pods themselves get no token.
# Bind it to whoever runs pairsweep:
#   kubectl create rolebinding pairsweep --role pairsweep --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pairsweep
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods] # also finds a fleet's servers
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets] # only for an arm with api_key_env
    verbs: [create]
