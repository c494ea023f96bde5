# A cluster with its warehouse on S3. Set the image, the bucket and the region, and
# create the secret "dfd" first. See docs/deployment.md.
apiVersion: apps/v1
kind: Deployment # nodes hold no state
metadata:
  name: dfd
spec:
  replicas: 3 # at least 2: a node that is to join is ready once it has a peer
  selector:
    matchLabels: { app: dfd }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app: dfd }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8433"
    spec:
      enableServiceLinks: false # they would be variables that start with DFD_
      terminationGracePeriodSeconds: 40 # longer than the preStop pause and --drain-timeout together
      containers:
        - name: dfd
          image: dfd:latest
          imagePullPolicy: IfNotPresent
          args:
            - --warehouse=s3://my-bucket/warehouse
            - --join=dfd-gossip:7946
            - --advertise=$(POD_IP)
            - --log-format=json
            - --spill-dir=/tmp
            - --cache-dir=/cache
            - --cache-size=18GB # below the limit of its volume
            # Each pod makes a certificate that clients cannot verify. Mount a real one, and add:
            # - --tls-cert=/tls/tls.crt
            # - --tls-key=/tls/tls.key
            # Or, if only an ingress or a mesh that ends TLS can reach the pods:
            # - --behind-tls-proxy
          envFrom:
            - secretRef: { name: dfd }
          env:
            - name: AWS_REGION
              value: us-east-1
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          ports:
            - { name: sql, containerPort: 5433 }
            - { name: http, containerPort: 8433 }
          resources: # the threads and the memory limit follow from the limits
            limits: { cpu: "4", memory: 16Gi, ephemeral-storage: 72Gi }
          lifecycle:
            preStop: # New clients still arrive until the service has dropped the pod.
              sleep: { seconds: 5 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: spill, mountPath: /tmp }
            - { name: cache, mountPath: /cache }
      volumes:
        - name: spill
          emptyDir: { sizeLimit: 50Gi }
        - name: cache
          emptyDir: { sizeLimit: 20Gi }
---
# What clients and browsers connect to.
apiVersion: v1
kind: Service
metadata:
  name: dfd
spec:
  selector: { app: dfd }
  sessionAffinity: ClientIP # the console's editor keeps its session on one node
  ports:
    - { name: sql, port: 5433 }
    - { name: http, port: 8433 }
---
# Resolves to every pod, ready or not, so that they can find each other.
apiVersion: v1
kind: Service
metadata:
  name: dfd-gossip
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: dfd }
  ports:
    - { name: gossip, port: 7946 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dfd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: dfd }
