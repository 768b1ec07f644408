image:
  # A mirror, such as registry.example.com/mirror. It goes before the operator's image and the default Spark image, if
  # they name no registry of their own.
  registry: ""
  # No image is published. Build one from the Dockerfile, and name it here.
  repository: rekindle
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the operator's namespace.
  pullSecrets: []

# One leads, and the others forward connections to it until they are needed.
replicas: 2

# The namespaces whose clusters this release serves. If any are listed, the operator gets no right to pods or Secrets
# outside them. If none are, it serves all.
watchNamespaces: []

crds:
  # Turn this off for a second release, or where the CRDs are applied by other means.
  install: true

# What a cluster gets for whatever its spec.runtime leaves out. Maps merge, and lists replace. A change applies to each
# cluster at its next start.
defaults:
  runtime:
    image: apache/spark:4.1.4
    driver:
      cores: 1
      memory: 2g
      # Python workers live in the overhead.
      memoryOverheadFactor: 0.4
      podTemplate:
        spec:
          # The user of the apache/spark images. On OpenShift, set this to null.
          securityContext: {runAsUser: 185, runAsGroup: 185, fsGroup: 185, fsGroupChangePolicy: OnRootMismatch}
    executors:
      cores: 1
      memory: 2g
      memoryOverheadFactor: 0.4
      min: 0
      initial: 1
      max: 4
      podTemplate:
        spec:
          securityContext: {runAsUser: 185, runAsGroup: 185, fsGroup: 185, fsGroupChangePolicy: OnRootMismatch}
  # Names of Secrets for pulling Spark images, which must be in the namespace of each cluster.
  pullSecrets: []
  # The most executors that a cluster may ask for, and what `max: auto` means.
  maxExecutors: 1000
  # The declared runs that may be under way at once for a cluster that sets no limit of its own, and the applications in
  # one namespace that name no cluster. The rest wait in line.
  maxConcurrentRuns: 20

# A runtime that asks for more is Stalled, and says why. These catch mistakes; a ResourceQuota is what binds a tenant.
bounds:
  # If any are listed, each image must begin with one, such as registry.example.com/spark/.
  images: []
  # For the driver and for each executor, such as 8 and 64g. The memory includes the overhead.
  maxCores: ""
  maxMemory: ""
  # This takes the place of a longer idleTimeout, and status.idleTimeout then says so.
  maxIdleTimeout: never

# The gateway's Service.
service:
  type: ClusterIP
  annotations: {}

tls:
  # A Secret of type kubernetes.io/tls, such as cert-manager's. It is reloaded when it changes. If this is empty, a CA
  # is generated, and it signs a certificate for any host name that a client asks for.
  secretName: ""
  # With the generated CA: IP addresses by which clients reach the gateway.
  hosts: []
  # Accept the client certificates that the API server accepts. This reads one ConfigMap in kube-system.
  clientCertificates: true

# Past a limit, a call is refused at once. A namespace may use at most half of what the others leave of a total.
limits:
  # Calls that wait for a cluster to wake.
  heldCalls: {perCluster: 256, total: 2048}
  # Calls that are open, held or not. One whose client has stopped reading holds up to 2 MiB.
  streams: {perCluster: 512, total: 2048}
  # At the limit, a session that has been silent for ten minutes gives way to a new one.
  sessions: {perCluster: 2000, total: 20000}
  # Requests that are in the gateway's memory.
  bufferedBytes: {perCluster: 268435456, total: 536870912}
  # One request, after unpacking. Responses stream through, and have no limit.
  messageBytes: 134217728
  connections: 10000

sessions:
  # How long a session lasts after its last call.
  retention: 7d
  # How long a silent session holds off idle sleep, if it has state that cannot be restored.
  holdOffSleep: 1h
  # The size of journals, compressed.
  bytesPerSession: 16777216
  bytesTotal: 268435456

records:
  # API writes a second for all SparkExecutions together. A quick query costs two, and its removal one.
  writesPerSecond: 50
  # The most finished records in the installation.
  maxTotal: 20000

console:
  # Where Grafana is, such as https://grafana.example.com. The console then links each cluster to its dashboard.
  grafanaUrl: ""

metrics:
  # Metrics name every cluster, so they are served over TLS to callers who may get /metrics. This also serves them to
  # anyone, in the clear, on the http port.
  public: false
  # Each scrape also asks the running drivers for Spark's figures: eleven series for each driver and executor.
  spark: true
  # These two need the Prometheus operator. Give them the labels that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # With tls.secretName: a name on that certificate.
    serverName: ""
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar, by default in the operator's namespace.
  dashboards:
    enabled: false
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}

# Confine drivers to their own executors, and keep records true. Without these a driver can take over its namespace.
admissionPolicies: true
# Give each driver a NetworkPolicy that admits only the gateway and its own executors.
networkPolicies: true

# A tracing filter, such as info or info,rekindle=debug.
log: info
# One thread relays about a gigabyte a second, and costs the least for each call.
threads: 1
resources:
  requests: {cpu: 100m, memory: 128Mi}
  # Room for one namespace to use all its share of the limits above. In ordinary use it needs far less.
  limits: {memory: 2Gi}
# For the operator's pods. Spark's take these under defaults.runtime.driver.podTemplate and executors.podTemplate.
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
