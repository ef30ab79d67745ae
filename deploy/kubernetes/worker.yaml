apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker, redis-client: "true"}
    spec:
      # Otherwise a Service named like a setting would arrive as a KGSERVE_ variable.
      enableServiceLinks: false
      # A worker that is scaled down finishes its jobs first; an idle one leaves at once.
      terminationGracePeriodSeconds: 86430
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: kgserve
          args: [worker, --metrics-port, "9100"]
          envFrom:
            - configMapRef: {name: kgserve}
            - secretRef: {name: kgserve-store, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: kgserve, key: redis-password}
            - name: KGSERVE_REDIS
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - name: KGSERVE_DRAIN_SECONDS
              value: "86400"
          ports:
            - {name: metrics, containerPort: 9100}
          # The port opens once both lanes are warm.
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
          # Threads and a job's memory follow the limits.
          # For a GPU, add nvidia.com/gpu: 1 to the limits; the worker finds it.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "4", memory: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: cache, emptyDir: {}}
