apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway, redis-client: "true"}
    spec:
      # Otherwise a Service named like a setting would arrive as a KGSERVE_ variable.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: kgserve
          args: [serve]
          envFrom:
            - configMapRef: {name: kgserve}
            - secretRef: {name: kgserve-store, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: kgserve, key: redis-password}
            - name: KGSERVE_REDIS
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - name: KGSERVE_API_KEYS
              valueFrom:
                secretKeyRef: {name: kgserve, key: api-keys}
          ports:
            - {name: http, containerPort: 8000}
          # localhost is a valid Host whatever KGSERVE_ALLOWED_HOSTS says.
          startupProbe:
            httpGet: {path: /ready, port: http, httpHeaders: [{name: Host, value: localhost}]}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /ready, port: http, httpHeaders: [{name: Host, value: localhost}]}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http, httpHeaders: [{name: Host, value: localhost}]}
            timeoutSeconds: 5
          lifecycle:
            # Time for the Service to stop sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 12Gi}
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
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
