# A lane's list holds its queued and running jobs, and a worker runs one of each lane at a time.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  # Workers also recover jobs and sweep the store, so one always runs.
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: redis
      metadata: {address: "redis.kgserve:6379", listName: "kgserve:short:jobs", listLength: "5"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.kgserve:6379", listName: "kgserve:long:jobs", listLength: "1"}
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: kgserve, key: redis-password}
