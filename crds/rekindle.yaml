---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    helm.sh/resource-policy: keep
  name: sparkclusters.rekindle.dev
spec:
  group: rekindle.dev
  names:
    categories:
    - rekindle
    kind: SparkCluster
    plural: sparkclusters
    shortNames:
    - rkc
    singular: sparkcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.state
      name: State
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.executors
      name: Executors
      type: integer
    - jsonPath: .status.lastActivityTime
      name: Last Active
      type: date
    - jsonPath: .status.serviceId
      name: Service ID
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Spark Connect server that sleeps when it is idle and wakes on the next query.
        properties:
          spec:
            default: {}
            properties:
              allowEphemeralData:
                default: false
                description: |-
                  Whether to allow tables and files that the next sleep will lose: those in Spark's in-memory catalog, or on a
                  pod's own disk.
                type: boolean
              drainTimeout:
                default: 10m
                description: How long running work may go on after the state is set to Hibernated.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d
                  rule: >-
                    self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
              idleTimeout:
                default: 30m
                description: How long the cluster may go without work before it sleeps, or never.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d, or never
                  rule: >-
                    self.lowerAscii() == 'never' || self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') &&
                    self.matches('[1-9]')
              keepRunning:
                description: Recurring windows in which the cluster is started and kept awake.
                items:
                  properties:
                    duration:
                      description: How long it stays open.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero, such as 90s, 1h30m or 1d
                        rule: >-
                          self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                          ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                    schedule:
                      description: When the window opens, as a cron expression such as "0 8 * * 1-5".
                      maxLength: 128
                      minLength: 1
                      type: string
                    timeZone:
                      description: The IANA time zone of the schedule, such as Europe/Berlin. The default is UTC.
                      nullable: true
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 32
                type: array
              maxConcurrentRuns:
                description: |-
                  How many declared SQL and maintenance runs may be under way at once, and how many applications that name this
                  cluster. Others wait in line. The default is the installation's.
                format: int32
                minimum: 1.0
                nullable: true
                type: integer
              poolRef:
                description: A SparkPool to take the runtime from, and a driver that is started already.
                nullable: true
                properties:
                  name:
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              records:
                default:
                  allowOptOut: false
                  enabled: true
                  maxAge: 7d
                  maxCount: 1000
                description: How queries are recorded as SparkExecutions.
                properties:
                  allowOptOut:
                    default: false
                    description: >-
                      Whether a client may turn recording off for its session, with ;logging=false in
                      its URL.
                    type: boolean
                  enabled:
                    default: true
                    description: Whether queries are recorded. Metrics count them either way.
                    type: boolean
                  maxAge:
                    default: 7d
                    description: How long a finished record is kept.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 1h30m or 1d
                      rule: >-
                        self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                        ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                  maxCount:
                    default: 1000
                    description: How many finished records are kept.
                    format: int32
                    minimum: 1.0
                    type: integer
                type: object
              runtime:
                description: How to start Spark. What is left out comes from the installation's defaults.
                nullable: true
                properties:
                  catalogs:
                    description: Where tables live. Rekindle adds the jars and the settings that each needs.
                    items:
                      properties:
                        default:
                          description: Whether new sessions start in it.
                          nullable: true
                          type: boolean
                        delta:
                          description: Delta Lake. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            version:
                              description: The version of Delta Lake, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          type: object
                        hive:
                          description: A Hive metastore, which makes Spark's own catalog last.
                          nullable: true
                          properties:
                            uri:
                              description: Such as thrift://metastore:9083.
                              type: string
                            warehouse:
                              description: Where new databases are stored, such as s3a://lake/warehouse.
                              type: string
                          required:
                          - uri
                          - warehouse
                          type: object
                        hudi:
                          description: Apache Hudi. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            inlineTableServices:
                              description: >-
                                Whether writes also compact, cluster and clean. Turn it off where another job
                                does that. The default is true.
                              nullable: true
                              type: boolean
                            lockProvider:
                              description: >-
                                How writers keep out of each other's way. Every writer of a table must use the
                                same.
                              properties:
                                region:
                                  description: "For dynamodb: that table's region."
                                  nullable: true
                                  type: string
                                table:
                                  description: "For dynamodb: the table of locks."
                                  nullable: true
                                  type: string
                                type:
                                  description: |-
                                    storage suits S3 and GCS, and fileSystem suits HDFS and volumes. inProcess is safe only if no other cluster
                                    writes the tables.
                                  enum:
                                  - storage
                                  - fileSystem
                                  - zookeeper
                                  - dynamodb
                                  - inProcess
                                  type: string
                                url:
                                  description: "For zookeeper: its host:port."
                                  nullable: true
                                  type: string
                              required:
                              - type
                              type: object
                            version:
                              description: The version of Hudi, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          required:
                          - lockProvider
                          type: object
                        iceberg:
                          description: An Apache Iceberg catalog.
                          nullable: true
                          properties:
                            properties:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Further properties of the catalog, such as jdbc.user or s3.endpoint.
                              nullable: true
                              type: object
                            propertiesFrom:
                              description: Those whose values come from Secrets, such as jdbc.password or credential.
                              items:
                                properties:
                                  key:
                                    description: The property to set.
                                    type: string
                                  secretKeyRef:
                                    description: One key of a Secret or ConfigMap in the same namespace.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: Whether to start without it if it is missing.
                                        nullable: true
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - key
                                - secretKeyRef
                                type: object
                              nullable: true
                              type: array
                            readOnly:
                              description: >-
                                Mount the claim read-only, so that this cluster can run beside the one that
                                writes.
                              nullable: true
                              type: boolean
                            type:
                              description: Where the catalog is kept. With volumeClaimName, the default is hadoop.
                              enum:
                              - rest
                              - jdbc
                              - glue
                              - hadoop
                              - hive
                              - null
                              nullable: true
                              type: string
                            uri:
                              description: The address of a rest, jdbc or hive catalog.
                              nullable: true
                              type: string
                            version:
                              description: The version of Iceberg, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                            volumeClaimName:
                              description: |-
                                A PersistentVolumeClaim to keep the warehouse on. It must be ReadWriteMany, or all pods must share a node. Only
                                one driver at a time may write to it.
                              nullable: true
                              type: string
                            warehouse:
                              description: >-
                                Where tables are stored. With volumeClaimName, a folder on that volume; the
                                default is warehouse.
                              nullable: true
                              type: string
                          type: object
                        name:
                          description: The name by which SQL refers to it.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of iceberg, delta, hudi and hive; only hive can go with delta or hudi
                        rule: "has(self.iceberg) ? !has(self.delta) && !has(self.hudi) && !has(self.hive) : has(self.hive) ? !(has(self.delta) && has(self.hudi)) : has(self.delta) != has(self.hudi)"
                      - message: >-
                          delta, hudi and hive extend Spark's own catalog, so their name is
                          spark_catalog; iceberg needs another
                        rule: has(self.iceberg) == (self.name != 'spark_catalog')
                    maxItems: 32
                    nullable: true
                    type: array
                  dependencies:
                    description: Libraries and files that Spark loads at start.
                    nullable: true
                    properties:
                      cacheClaimName:
                        description: |-
                          A PersistentVolumeClaim that keeps Maven packages between starts. The default is a catalog's claim, if one has
                          any; without, each pod fetches them.
                        nullable: true
                        type: string
                      connectors:
                        description: >-
                          Object stores to add the jars for. They use the pod's workload identity, where
                          it has one.
                        items:
                          description: An object store that Spark can read and write by URL.
                          enum:
                          - s3
                          - gcs
                          - azure
                          type: string
                        nullable: true
                        type: array
                      files:
                        description: Files to put in each working directory, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      jars:
                        description: Jars, by URL, or as local:///path for one in the image or on a volume.
                        items:
                          type: string
                        nullable: true
                        type: array
                      packages:
                        description: Maven packages, as group:artifact:version.
                        items:
                          type: string
                        nullable: true
                        type: array
                      pyFiles:
                        description: Python files and zip archives, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      repositories:
                        description: Maven repositories to use in place of Maven Central, such as a mirror.
                        items:
                          type: string
                        nullable: true
                        type: array
                    type: object
                  driver:
                    description: The driver's size and pod.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  env:
                    description: Environment variables for the driver and the executors.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          x-kubernetes-preserve-unknown-fields: true
                        valueFrom:
                          description: "Where the value comes from, as in a pod: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  eventLog:
                    description: >-
                      Keeps Spark's event log, from which a History Server shows the UI of a driver
                      that has gone.
                    nullable: true
                    properties:
                      dir:
                        description: |-
                          A folder that exists, such as s3a://logs/spark. With volumeClaimName, a folder on that volume; the default is
                          events.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                      historyServer:
                        description: >-
                          The URL of a History Server that reads that folder. Each execution then links
                          to it.
                        maxLength: 1024
                        nullable: true
                        pattern: ^https?://\S+$
                        type: string
                      volumeClaimName:
                        description: >-
                          A PersistentVolumeClaim to keep it on. It must be ReadWriteMany, or all pods
                          must share a node.
                        nullable: true
                        type: string
                    type: object
                  executors:
                    description: The executors' size, number and pods.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      initial:
                        description: The number to start with.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      max:
                        description: >-
                          The most to scale to. With 0, Spark runs in the driver alone; auto leaves it to
                          the quota and the installation.
                        maxLength: 8
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a count of zero or more, or auto
                          rule: "type(self) == int ? self >= 0 : self.matches('^(auto|[0-9]+)$')"
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      min:
                        description: The fewest executors to keep while the cluster is awake.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: "!has(self.min) || !has(self.max) || type(self.max) != int || self.min <= self.max"
                    - message: initial must not be above max
                      rule: "!has(self.initial) || !has(self.max) || type(self.max) != int || self.initial <= self.max"
                    - message: initial must not be below min
                      rule: "!has(self.min) || !has(self.initial) || self.min <= self.initial"
                  image:
                    description: A Spark image laid out like apache/spark, version 4.0 or later.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  serviceAccountName:
                    description: |-
                      The account that the driver and executors run as, for workload identity. The default is rekindle-spark, which
                      Rekindle creates.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  sparkConf:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Spark properties. Quote values such as versions and ids, which YAML would read
                      as numbers and alter.
                    nullable: true
                    type: object
                  sparkConfFrom:
                    description: Spark properties whose values come from Secrets, read at each start.
                    items:
                      properties:
                        key:
                          description: The property to set.
                          type: string
                        secretKeyRef:
                          description: One key of a Secret or ConfigMap in the same namespace.
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              description: Whether to start without it if it is missing.
                              nullable: true
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - key
                      - secretKeyRef
                      type: object
                    nullable: true
                    type: array
                  sparkVersion:
                    description: >-
                      The image's Spark version, such as "4.1.4", where its tag does not say. Put it
                      in quotes.
                    nullable: true
                    type: string
                type: object
              state:
                default: Running
                description: |-
                  Running starts the cluster now, and it sleeps when idle. Hibernated puts it to sleep until a query wakes it.
                  Terminated removes all but its status and records, and refuses queries.
                enum:
                - Running
                - Hibernated
                - Terminated
                type: string
              wakeOnDemand:
                default: true
                description: Whether anything may wake the cluster while its state is Hibernated.
                type: boolean
              wakeTimeout:
                default: 10m
                description: >-
                  How long a call is held while the cluster wakes, or waits for its first
                  executor.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d
                  rule: >-
                    self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
            type: object
            x-kubernetes-validations:
            - message: >-
                a cluster with poolRef has its pool's runtime; move runtime to the SparkPool,
                or remove poolRef
              rule: "!has(self.poolRef) || !has(self.runtime)"
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              activity:
                description: The latest starts, hibernations and terminations, oldest first.
                items:
                  properties:
                    cause:
                      description: What made a cluster start or stop.
                      enum:
                      - Created
                      - Spec
                      - Request
                      - Query
                      - KeepRunning
                      - Idle
                      - RuntimeChanged
                      - DriverLost
                      type: string
                    durationSeconds:
                      description: How long it took. It is absent until it ends.
                      format: double
                      nullable: true
                      type: number
                    error:
                      description: What holds it up, or made it fail.
                      nullable: true
                      type: string
                    steps:
                      description: "For a start: where its time went."
                      nullable: true
                      properties:
                        executors:
                          description: From then until the first executor had registered.
                          format: double
                          nullable: true
                          type: number
                        jvm:
                          description: Until Spark answered. For a standby, this is the claim.
                          format: double
                          type: number
                        pull:
                          description: Until its container ran, which includes pulling the image.
                          format: double
                          type: number
                        replay:
                          description: Restoring the first session.
                          format: double
                          nullable: true
                          type: number
                        schedule:
                          description: Until the driver's pod had a node.
                          format: double
                          type: number
                      required:
                      - jvm
                      - pull
                      - schedule
                      type: object
                    time:
                      description: When it began.
                      format: date-time
                      type: string
                    type:
                      enum:
                      - Start
                      - Hibernate
                      - Terminate
                      type: string
                  required:
                  - cause
                  - time
                  - type
                  type: object
                type: array
              conditions:
                description: |-
                  Ready is always present. Reconciling, Stalled, RestartPending, ExecutorsDegraded and SleepDeferred appear
                  while true.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              driver:
                description: The name of the driver pod.
                nullable: true
                type: string
              executors:
                description: The number of running executor pods.
                format: int32
                nullable: true
                type: integer
              idleTimeout:
                description: >-
                  The installation's longest idle timeout, if that applies in place of
                  spec.idleTimeout.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d, or never
                  rule: >-
                    self.lowerAscii() == 'never' || self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') &&
                    self.matches('[1-9]')
              lastActivityTime:
                description: When the cluster last had work. It is written at most once a minute.
                format: date-time
                nullable: true
                type: string
              lastHandledRequest:
                description: The last start, stop or restart request that was acted on.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status answers.
                format: int64
                nullable: true
                type: integer
              observedState:
                description: The spec.state that was last acted on.
                enum:
                - Running
                - Hibernated
                - Terminated
                - null
                nullable: true
                type: string
              phase:
                description: >-
                  Unavailable means that the cluster should be running, and its driver is failing
                  or unreachable.
                enum:
                - Pending
                - Running
                - Hibernating
                - Hibernated
                - Terminated
                - Unavailable
                - null
                nullable: true
                type: string
              serviceId:
                description: "<name>.<namespace>: what clients route by, and the service_id label on this cluster's metrics."
                nullable: true
                type: string
              starts:
                description: How many drivers have been started. The next driver's name derives from it.
                format: int64
                nullable: true
                type: integer
              target:
                description: Where the cluster is headed, or has arrived, and why.
                nullable: true
                properties:
                  cause:
                    description: What made a cluster start or stop.
                    enum:
                    - Created
                    - Spec
                    - Request
                    - Query
                    - KeepRunning
                    - Idle
                    - RuntimeChanged
                    - DriverLost
                    type: string
                  replace:
                    description: A driver that a restart request asked to have replaced.
                    nullable: true
                    type: string
                  since:
                    format: date-time
                    type: string
                  state:
                    enum:
                    - Running
                    - Hibernated
                    - Terminated
                    type: string
                required:
                - cause
                - since
                - state
                type: object
              usage:
                description: The CPU that it has held and saved. `rekindle usage` adds it up.
                nullable: true
                properties:
                  cores:
                    description: The cores that its pods request.
                    format: double
                    type: number
                  days:
                    description: The last 31 days, in UTC.
                    items:
                      properties:
                        coreSeconds:
                          format: double
                          type: number
                        date:
                          format: date
                          type: string
                        savedCoreSeconds:
                          format: double
                          type: number
                      required:
                      - coreSeconds
                      - date
                      - savedCoreSeconds
                      type: object
                    type: array
                  savedCores:
                    description: "While it sleeps: the cores that its driver and its fewest executors would request."
                    format: double
                    type: number
                  time:
                    description: Since when the two rates hold. The days count up to here.
                    format: date-time
                    type: string
                required:
                - cores
                - savedCores
                - time
                type: object
            type: object
        required:
        - spec
        title: SparkCluster
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 63 characters and no dot, as it goes into
            labels and the service ID
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    helm.sh/resource-policy: keep
  name: sparkexecutions.rekindle.dev
spec:
  group: rekindle.dev
  names:
    categories:
    - rekindle
    kind: SparkExecution
    plural: sparkexecutions
    shortNames:
    - rke
    singular: sparkexecution
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.startedBy
      name: Started By
      type: string
    - jsonPath: .spec.origin
      name: Origin
      priority: 1
      type: string
    - jsonPath: .status.queueSeconds
      name: Queued
      priority: 1
      type: number
    - jsonPath: .status.runSeconds
      name: Seconds
      type: number
    - jsonPath: .status.rows
      name: Rows
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.summary
      name: Query
      type: string
    - jsonPath: .status.error.class
      name: Error
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "One query or run: the record of a client's, or one that is declared here and runs once."
        properties:
          spec:
            properties:
              application:
                description: A Python, Java or Scala program.
                nullable: true
                properties:
                  args:
                    description: Quote any that YAML would read as a number and alter, such as 1.10 or 007.
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  content:
                    description: The file itself, in base64, up to 600 KiB. `rekindle submit` fills this in.
                    maxLength: 819200
                    nullable: true
                    type: string
                  file:
                    description: |-
                      A .py file or a jar: a path in the image or on a volume, configmap://NAME/KEY, or a URL such as https:// or
                      s3a://. With content, only its name.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  mainClass:
                    description: For a jar whose manifest names none.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - file
                type: object
              cancel:
                description: Set this to interrupt it.
                nullable: true
                type: boolean
              clusterRef:
                description: >-
                  The cluster that runs it. An application has a driver of its own, and takes
                  only the runtime from here.
                nullable: true
                properties:
                  name:
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              maintenance:
                description: Upkeep of Iceberg tables, run on the cluster.
                nullable: true
                properties:
                  deleteOrphanedFiles:
                    description: Finds files in the table's location that no snapshot has. It runs last.
                    nullable: true
                    properties:
                      dryRun:
                        default: true
                        description: The files are only listed, in the result's preview, unless this is false.
                        type: boolean
                      olderThan:
                        default: 3d
                        description: >-
                          Younger files stay, as a write that is under way may need them. It must be at
                          least 1d.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero, such as 90s, 1h30m or 1d
                          rule: >-
                            self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                            ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                    type: object
                  expireSnapshots:
                    description: Drops old snapshots, and the files that only they need.
                    nullable: true
                    properties:
                      minimumSnapshots:
                        description: >-
                          This many stay, however old. The default is the table's own setting, which is 1
                          unless you changed it.
                        format: int32
                        minimum: 1.0
                        nullable: true
                        type: integer
                      retentionWindow:
                        description: >-
                          Younger snapshots stay. The default is the table's own setting, which is 5d
                          unless you changed it.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero, such as 90s, 1h30m or 1d
                          rule: >-
                            self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                            ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                    type: object
                  namespace:
                    description: Each Iceberg table in catalog.namespace.
                    maxLength: 1024
                    nullable: true
                    type: string
                  rewriteDataFiles:
                    description: Merges small files. It runs first.
                    nullable: true
                    properties:
                      options:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: Iceberg's options, such as target-file-size-bytes and min-input-files.
                        type: object
                    type: object
                  table:
                    description: >-
                      One table, as catalog.namespace.table. Put backticks round a part that is not a
                      plain word.
                    maxLength: 1024
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set either table or namespace
                  rule: has(self.table) != has(self.__namespace__)
                - message: >-
                    set rewriteDataFiles, expireSnapshots or deleteOrphanedFiles; {} gives its
                    defaults
                  rule: >-
                    has(self.rewriteDataFiles) || has(self.expireSnapshots) ||
                    has(self.deleteOrphanedFiles)
              observed:
                description: A client's query, as the gateway saw it. It is never run from here.
                nullable: true
                properties:
                  drawn:
                    description: >-
                      Whether Spark draws its result as text, as for show(). Its rows are not counted
                      then.
                    type: boolean
                  operationId:
                    description: The Spark Connect operation that began it.
                    type: string
                  query:
                    description: The SQL text, or a short account of a DataFrame plan, with credentials masked.
                    type: string
                  sessionId:
                    description: The client's Spark Connect session.
                    type: string
                  tags:
                    description: The tags that the client had set with addTag.
                    items:
                      type: string
                    type: array
                  truncated:
                    description: Whether the query was cut at 16 KiB.
                    type: boolean
                  writes:
                    description: Whether it may change data.
                    type: boolean
                required:
                - operationId
                - query
                - sessionId
                type: object
              origin:
                description: "Where it came from: the ;origin= of a client's URL, its kind of client, or any word of yours."
                maxLength: 40
                nullable: true
                pattern: ^[A-Za-z0-9._-]+$
                type: string
              parameters:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: >-
                  Text values. SQL refers to one as :name, and an application's arguments as
                  {{name}}.
                maxProperties: 100
                type: object
              retries:
                description: Without this, it is never run a second time.
                nullable: true
                properties:
                  backoff:
                    description: >-
                      The wait before the first of them, 10s by default. It doubles each time, up to
                      an hour.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 1h30m or 1d
                      rule: >-
                        self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                        ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                  limit:
                    description: >-
                      How many more attempts may follow one that failed, or whose outcome is unknown.
                      Each starts from the beginning.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                required:
                - limit
                type: object
              runTimeout:
                description: How long each attempt may run before it is stopped.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d
                  rule: >-
                    self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
              runtime:
                description: "For an application: laid over its cluster's runtime, or the installation's. Maps merge, and lists replace."
                nullable: true
                properties:
                  catalogs:
                    description: Where tables live. Rekindle adds the jars and the settings that each needs.
                    items:
                      properties:
                        default:
                          description: Whether new sessions start in it.
                          nullable: true
                          type: boolean
                        delta:
                          description: Delta Lake. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            version:
                              description: The version of Delta Lake, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          type: object
                        hive:
                          description: A Hive metastore, which makes Spark's own catalog last.
                          nullable: true
                          properties:
                            uri:
                              description: Such as thrift://metastore:9083.
                              type: string
                            warehouse:
                              description: Where new databases are stored, such as s3a://lake/warehouse.
                              type: string
                          required:
                          - uri
                          - warehouse
                          type: object
                        hudi:
                          description: Apache Hudi. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            inlineTableServices:
                              description: >-
                                Whether writes also compact, cluster and clean. Turn it off where another job
                                does that. The default is true.
                              nullable: true
                              type: boolean
                            lockProvider:
                              description: >-
                                How writers keep out of each other's way. Every writer of a table must use the
                                same.
                              properties:
                                region:
                                  description: "For dynamodb: that table's region."
                                  nullable: true
                                  type: string
                                table:
                                  description: "For dynamodb: the table of locks."
                                  nullable: true
                                  type: string
                                type:
                                  description: |-
                                    storage suits S3 and GCS, and fileSystem suits HDFS and volumes. inProcess is safe only if no other cluster
                                    writes the tables.
                                  enum:
                                  - storage
                                  - fileSystem
                                  - zookeeper
                                  - dynamodb
                                  - inProcess
                                  type: string
                                url:
                                  description: "For zookeeper: its host:port."
                                  nullable: true
                                  type: string
                              required:
                              - type
                              type: object
                            version:
                              description: The version of Hudi, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          required:
                          - lockProvider
                          type: object
                        iceberg:
                          description: An Apache Iceberg catalog.
                          nullable: true
                          properties:
                            properties:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Further properties of the catalog, such as jdbc.user or s3.endpoint.
                              nullable: true
                              type: object
                            propertiesFrom:
                              description: Those whose values come from Secrets, such as jdbc.password or credential.
                              items:
                                properties:
                                  key:
                                    description: The property to set.
                                    type: string
                                  secretKeyRef:
                                    description: One key of a Secret or ConfigMap in the same namespace.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: Whether to start without it if it is missing.
                                        nullable: true
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - key
                                - secretKeyRef
                                type: object
                              nullable: true
                              type: array
                            readOnly:
                              description: >-
                                Mount the claim read-only, so that this cluster can run beside the one that
                                writes.
                              nullable: true
                              type: boolean
                            type:
                              description: Where the catalog is kept. With volumeClaimName, the default is hadoop.
                              enum:
                              - rest
                              - jdbc
                              - glue
                              - hadoop
                              - hive
                              - null
                              nullable: true
                              type: string
                            uri:
                              description: The address of a rest, jdbc or hive catalog.
                              nullable: true
                              type: string
                            version:
                              description: The version of Iceberg, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                            volumeClaimName:
                              description: |-
                                A PersistentVolumeClaim to keep the warehouse on. It must be ReadWriteMany, or all pods must share a node. Only
                                one driver at a time may write to it.
                              nullable: true
                              type: string
                            warehouse:
                              description: >-
                                Where tables are stored. With volumeClaimName, a folder on that volume; the
                                default is warehouse.
                              nullable: true
                              type: string
                          type: object
                        name:
                          description: The name by which SQL refers to it.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of iceberg, delta, hudi and hive; only hive can go with delta or hudi
                        rule: "has(self.iceberg) ? !has(self.delta) && !has(self.hudi) && !has(self.hive) : has(self.hive) ? !(has(self.delta) && has(self.hudi)) : has(self.delta) != has(self.hudi)"
                      - message: >-
                          delta, hudi and hive extend Spark's own catalog, so their name is
                          spark_catalog; iceberg needs another
                        rule: has(self.iceberg) == (self.name != 'spark_catalog')
                    maxItems: 32
                    nullable: true
                    type: array
                  dependencies:
                    description: Libraries and files that Spark loads at start.
                    nullable: true
                    properties:
                      cacheClaimName:
                        description: |-
                          A PersistentVolumeClaim that keeps Maven packages between starts. The default is a catalog's claim, if one has
                          any; without, each pod fetches them.
                        nullable: true
                        type: string
                      connectors:
                        description: >-
                          Object stores to add the jars for. They use the pod's workload identity, where
                          it has one.
                        items:
                          description: An object store that Spark can read and write by URL.
                          enum:
                          - s3
                          - gcs
                          - azure
                          type: string
                        nullable: true
                        type: array
                      files:
                        description: Files to put in each working directory, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      jars:
                        description: Jars, by URL, or as local:///path for one in the image or on a volume.
                        items:
                          type: string
                        nullable: true
                        type: array
                      packages:
                        description: Maven packages, as group:artifact:version.
                        items:
                          type: string
                        nullable: true
                        type: array
                      pyFiles:
                        description: Python files and zip archives, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      repositories:
                        description: Maven repositories to use in place of Maven Central, such as a mirror.
                        items:
                          type: string
                        nullable: true
                        type: array
                    type: object
                  driver:
                    description: The driver's size and pod.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  env:
                    description: Environment variables for the driver and the executors.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          x-kubernetes-preserve-unknown-fields: true
                        valueFrom:
                          description: "Where the value comes from, as in a pod: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  eventLog:
                    description: >-
                      Keeps Spark's event log, from which a History Server shows the UI of a driver
                      that has gone.
                    nullable: true
                    properties:
                      dir:
                        description: |-
                          A folder that exists, such as s3a://logs/spark. With volumeClaimName, a folder on that volume; the default is
                          events.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                      historyServer:
                        description: >-
                          The URL of a History Server that reads that folder. Each execution then links
                          to it.
                        maxLength: 1024
                        nullable: true
                        pattern: ^https?://\S+$
                        type: string
                      volumeClaimName:
                        description: >-
                          A PersistentVolumeClaim to keep it on. It must be ReadWriteMany, or all pods
                          must share a node.
                        nullable: true
                        type: string
                    type: object
                  executors:
                    description: The executors' size, number and pods.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      initial:
                        description: The number to start with.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      max:
                        description: >-
                          The most to scale to. With 0, Spark runs in the driver alone; auto leaves it to
                          the quota and the installation.
                        maxLength: 8
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a count of zero or more, or auto
                          rule: "type(self) == int ? self >= 0 : self.matches('^(auto|[0-9]+)$')"
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      min:
                        description: The fewest executors to keep while the cluster is awake.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: "!has(self.min) || !has(self.max) || type(self.max) != int || self.min <= self.max"
                    - message: initial must not be above max
                      rule: "!has(self.initial) || !has(self.max) || type(self.max) != int || self.initial <= self.max"
                    - message: initial must not be below min
                      rule: "!has(self.min) || !has(self.initial) || self.min <= self.initial"
                  image:
                    description: A Spark image laid out like apache/spark, version 4.0 or later.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  serviceAccountName:
                    description: |-
                      The account that the driver and executors run as, for workload identity. The default is rekindle-spark, which
                      Rekindle creates.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  sparkConf:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Spark properties. Quote values such as versions and ids, which YAML would read
                      as numbers and alter.
                    nullable: true
                    type: object
                  sparkConfFrom:
                    description: Spark properties whose values come from Secrets, read at each start.
                    items:
                      properties:
                        key:
                          description: The property to set.
                          type: string
                        secretKeyRef:
                          description: One key of a Secret or ConfigMap in the same namespace.
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              description: Whether to start without it if it is missing.
                              nullable: true
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - key
                      - secretKeyRef
                      type: object
                    nullable: true
                    type: array
                  sparkVersion:
                    description: >-
                      The image's Spark version, such as "4.1.4", where its tag does not say. Put it
                      in quotes.
                    nullable: true
                    type: string
                type: object
              sql:
                description: SQL to run on the cluster, which it wakes.
                nullable: true
                properties:
                  text:
                    description: >-
                      Statements, with semicolons between. They run in order, in one new session,
                      until one fails.
                    maxLength: 262144
                    minLength: 1
                    type: string
                required:
                - text
                type: object
              startTimeout:
                description: How long it may wait, for the queue, its cluster or its pod, before it fails.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d
                  rule: >-
                    self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
              startedBy:
                description: The Kubernetes user who started it. If you set it, it must be you.
                maxLength: 1024
                nullable: true
                type: string
              ttlAfterFinished:
                description: >-
                  How long it is kept after its end. Leave this out if Git holds it, or Git would
                  run it again.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 1h30m or 1d
                  rule: >-
                    self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                    ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
            type: object
            x-kubernetes-validations:
            - message: set exactly one of sql, maintenance and application
              rule: "[has(self.observed), has(self.sql), has(self.maintenance), has(self.application)].exists_one(set, set)"
            - message: set clusterRef.name to the cluster to run on
              rule: has(self.clusterRef) || has(self.application)
            - message: only an application has a runtime; SQL and maintenance run in their cluster's
              rule: "!has(self.runtime) || has(self.application)"
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              attempt:
                description: "For a declared execution: its latest attempt."
                nullable: true
                properties:
                  driver:
                    description: The driver pod that it went to.
                    nullable: true
                    type: string
                  driverUid:
                    nullable: true
                    type: string
                  notBefore:
                    description: "For a retry: when it is due."
                    format: date-time
                    nullable: true
                    type: string
                  number:
                    description: From 1.
                    format: int32
                    type: integer
                  startTime:
                    format: date-time
                    nullable: true
                    type: string
                  step:
                    description: The statement, or the table and procedure, that it has got to.
                    nullable: true
                    type: string
                required:
                - number
                type: object
              catalog:
                description: The session's current catalog.
                nullable: true
                type: string
              conditions:
                description: |-
                  Ready is true once it has succeeded, and Finished once it has ended in any way. Reconciling and Stalled appear
                  while true.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              endTime:
                description: When it ended.
                format: date-time
                nullable: true
                type: string
              error:
                description: Why it did not succeed, or why the attempt before this one did not.
                nullable: true
                properties:
                  class:
                    description: Spark's error class, such as TABLE_OR_VIEW_NOT_FOUND, or one of Rekindle's.
                    type: string
                  message:
                    type: string
                required:
                - class
                - message
                type: object
              exitCode:
                description: That of an application's driver.
                format: int32
                nullable: true
                type: integer
              historyUrl:
                description: The page of its driver in the History Server, where the runtime names one.
                nullable: true
                type: string
              log:
                description: The end of that driver's log.
                nullable: true
                type: string
              maintenance:
                description: What maintenance has removed and rewritten.
                nullable: true
                properties:
                  bytesBefore:
                    format: int64
                    nullable: true
                    type: integer
                  bytesDeleted:
                    description: Of the data and delete files among those.
                    format: int64
                    type: integer
                  bytesRewritten:
                    format: int64
                    type: integer
                  filesAdded:
                    description: The files that took their place.
                    format: int64
                    type: integer
                  filesDeleted:
                    description: The data, delete, manifest and statistics files that went with them.
                    format: int64
                    type: integer
                  filesRewritten:
                    format: int64
                    type: integer
                  measuredAt:
                    description: "While snapshots are being expired: when that began, how many the table had, and the bytes that they held."
                    format: date-time
                    nullable: true
                    type: string
                  orphansDeleted:
                    format: int64
                    type: integer
                  orphansFound:
                    format: int64
                    type: integer
                  snapshotsBefore:
                    format: int64
                    nullable: true
                    type: integer
                  snapshotsExpired:
                    format: int64
                    type: integer
                  tables:
                    format: int64
                    type: integer
                required:
                - bytesDeleted
                - bytesRewritten
                - filesAdded
                - filesDeleted
                - filesRewritten
                - orphansDeleted
                - orphansFound
                - snapshotsExpired
                - tables
                type: object
              namespace:
                description: The session's current namespace, or database.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status answers.
                format: int64
                nullable: true
                type: integer
              operationId:
                description: "For a client's query: the Spark Connect operation that runs it."
                nullable: true
                type: string
              phase:
                description: Unknown means that the outcome cannot be known. It is never a guess.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                - Cancelled
                - Unknown
                - null
                nullable: true
                type: string
              progress:
                description: Spark's last report of its jobs, stages and tasks.
                nullable: true
                properties:
                  jobs:
                    format: int64
                    nullable: true
                    type: integer
                  jobsRunning:
                    format: int64
                    nullable: true
                    type: integer
                  stages:
                    format: int64
                    type: integer
                  stagesDone:
                    format: int64
                    type: integer
                  tasks:
                    format: int64
                    type: integer
                  tasksDone:
                    format: int64
                    type: integer
                  tasksFailed:
                    format: int64
                    nullable: true
                    type: integer
                  tasksRunning:
                    format: int64
                    type: integer
                required:
                - stages
                - stagesDone
                - tasks
                - tasksDone
                - tasksRunning
                type: object
              queueSeconds:
                description: "How long it waited: in the queue, and for its cluster or its pod."
                format: double
                nullable: true
                type: number
              rows:
                description: >-
                  The rows sent to the client, or those of a declared result if the preview has
                  them all.
                format: int64
                nullable: true
                type: integer
              runSeconds:
                description: How long it ran, from its first start to its end.
                format: double
                nullable: true
                type: number
              startTime:
                description: When it first reached Spark.
                format: date-time
                nullable: true
                type: string
              submitTime:
                description: When it arrived.
                format: date-time
                nullable: true
                type: string
              summary:
                description: The start of the query, or what is run, on one line.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: SparkExecution
        type: object
        x-kubernetes-validations:
        - message: only spec.cancel may change; to run it again, give it a new name
          rule: "(has(self.spec.application) ? has(oldSelf.spec.application) && self.spec.application == oldSelf.spec.application : !has(oldSelf.spec.application)) && (has(self.spec.clusterRef) ? has(oldSelf.spec.clusterRef) && self.spec.clusterRef == oldSelf.spec.clusterRef : !has(oldSelf.spec.clusterRef)) && (has(self.spec.maintenance) ? has(oldSelf.spec.maintenance) && self.spec.maintenance == oldSelf.spec.maintenance : !has(oldSelf.spec.maintenance)) && (has(self.spec.observed) ? has(oldSelf.spec.observed) && self.spec.observed == oldSelf.spec.observed : !has(oldSelf.spec.observed)) && (has(self.spec.origin) ? has(oldSelf.spec.origin) && self.spec.origin == oldSelf.spec.origin : !has(oldSelf.spec.origin)) && (has(self.spec.parameters) ? has(oldSelf.spec.parameters) && self.spec.parameters == oldSelf.spec.parameters : !has(oldSelf.spec.parameters)) && (has(self.spec.retries) ? has(oldSelf.spec.retries) && self.spec.retries == oldSelf.spec.retries : !has(oldSelf.spec.retries)) && (has(self.spec.runTimeout) ? has(oldSelf.spec.runTimeout) && self.spec.runTimeout == oldSelf.spec.runTimeout : !has(oldSelf.spec.runTimeout)) && (has(self.spec.runtime) ? has(oldSelf.spec.runtime) && self.spec.runtime == oldSelf.spec.runtime : !has(oldSelf.spec.runtime)) && (has(self.spec.sql) ? has(oldSelf.spec.sql) && self.spec.sql == oldSelf.spec.sql : !has(oldSelf.spec.sql)) && (has(self.spec.startTimeout) ? has(oldSelf.spec.startTimeout) && self.spec.startTimeout == oldSelf.spec.startTimeout : !has(oldSelf.spec.startTimeout)) && (has(self.spec.startedBy) ? has(oldSelf.spec.startedBy) && self.spec.startedBy == oldSelf.spec.startedBy : !has(oldSelf.spec.startedBy)) && (has(self.spec.ttlAfterFinished) ? has(oldSelf.spec.ttlAfterFinished) && self.spec.ttlAfterFinished == oldSelf.spec.ttlAfterFinished : !has(oldSelf.spec.ttlAfterFinished))"
        - message: >-
            metadata.name must have at most 63 characters and no dot, as it goes into
            labels and the service ID
          rule: >-
            has(self.spec.observed) || self.metadata.name.size() <= 63 &&
            !self.metadata.name.contains('.')
    selectableFields:
    - jsonPath: .spec.clusterRef.name
    - jsonPath: .spec.startedBy
    - jsonPath: .spec.origin
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    helm.sh/resource-policy: keep
  name: sparkjobs.rekindle.dev
spec:
  group: rekindle.dev
  names:
    categories:
    - rekindle
    kind: SparkJob
    plural: sparkjobs
    shortNames:
    - rkj
    singular: sparkjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .spec.suspend
      name: Suspend
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.active
      name: Active
      type: integer
    - jsonPath: .status.lastRun.time
      name: Last Run
      type: date
    - jsonPath: .status.lastRun.phase
      name: Last Phase
      type: string
    - jsonPath: .status.nextRunTime
      name: Next Run
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A template for SparkExecutions, run on a schedule or with `rekindle run`.
        properties:
          spec:
            properties:
              concurrencyPolicy:
                default: Forbid
                description: >-
                  What happens when a run is due and another has not ended. Forbid skips it, and
                  Replace cancels the other.
                enum:
                - Allow
                - Forbid
                - Replace
                type: string
              failedRunsHistoryLimit:
                default: 10
                description: How many that ended in any other way are kept.
                format: int32
                minimum: 1.0
                type: integer
              schedule:
                description: >-
                  A cron expression such as "30 2 * * *". Without one, the job runs only when
                  asked.
                maxLength: 128
                minLength: 1
                nullable: true
                type: string
              successfulRunsHistoryLimit:
                default: 10
                description: How many runs that succeeded are kept.
                format: int32
                minimum: 1.0
                type: integer
              suspend:
                default: false
                description: Stops the schedule. Runs that it misses are not made up.
                type: boolean
              template:
                description: The spec of each run. Each also gets the parameter scheduledTime.
                properties:
                  application:
                    description: A Python, Java or Scala program.
                    nullable: true
                    properties:
                      args:
                        description: Quote any that YAML would read as a number and alter, such as 1.10 or 007.
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      content:
                        description: The file itself, in base64, up to 600 KiB. `rekindle submit` fills this in.
                        maxLength: 819200
                        nullable: true
                        type: string
                      file:
                        description: |-
                          A .py file or a jar: a path in the image or on a volume, configmap://NAME/KEY, or a URL such as https:// or
                          s3a://. With content, only its name.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      mainClass:
                        description: For a jar whose manifest names none.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - file
                    type: object
                  cancel:
                    description: Set this to interrupt it.
                    nullable: true
                    type: boolean
                  clusterRef:
                    description: >-
                      The cluster that runs it. An application has a driver of its own, and takes
                      only the runtime from here.
                    nullable: true
                    properties:
                      name:
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  maintenance:
                    description: Upkeep of Iceberg tables, run on the cluster.
                    nullable: true
                    properties:
                      deleteOrphanedFiles:
                        description: Finds files in the table's location that no snapshot has. It runs last.
                        nullable: true
                        properties:
                          dryRun:
                            default: true
                            description: The files are only listed, in the result's preview, unless this is false.
                            type: boolean
                          olderThan:
                            default: 3d
                            description: >-
                              Younger files stay, as a write that is under way may need them. It must be at
                              least 1d.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration above zero, such as 90s, 1h30m or 1d
                              rule: >-
                                self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                                ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                        type: object
                      expireSnapshots:
                        description: Drops old snapshots, and the files that only they need.
                        nullable: true
                        properties:
                          minimumSnapshots:
                            description: >-
                              This many stay, however old. The default is the table's own setting, which is 1
                              unless you changed it.
                            format: int32
                            minimum: 1.0
                            nullable: true
                            type: integer
                          retentionWindow:
                            description: >-
                              Younger snapshots stay. The default is the table's own setting, which is 5d
                              unless you changed it.
                            maxLength: 32
                            nullable: true
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration above zero, such as 90s, 1h30m or 1d
                              rule: >-
                                self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                                ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                        type: object
                      namespace:
                        description: Each Iceberg table in catalog.namespace.
                        maxLength: 1024
                        nullable: true
                        type: string
                      rewriteDataFiles:
                        description: Merges small files. It runs first.
                        nullable: true
                        properties:
                          options:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: Iceberg's options, such as target-file-size-bytes and min-input-files.
                            type: object
                        type: object
                      table:
                        description: >-
                          One table, as catalog.namespace.table. Put backticks round a part that is not a
                          plain word.
                        maxLength: 1024
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set either table or namespace
                      rule: has(self.table) != has(self.__namespace__)
                    - message: >-
                        set rewriteDataFiles, expireSnapshots or deleteOrphanedFiles; {} gives its
                        defaults
                      rule: >-
                        has(self.rewriteDataFiles) || has(self.expireSnapshots) ||
                        has(self.deleteOrphanedFiles)
                  observed:
                    description: A client's query, as the gateway saw it. It is never run from here.
                    nullable: true
                    properties:
                      drawn:
                        description: >-
                          Whether Spark draws its result as text, as for show(). Its rows are not counted
                          then.
                        type: boolean
                      operationId:
                        description: The Spark Connect operation that began it.
                        type: string
                      query:
                        description: The SQL text, or a short account of a DataFrame plan, with credentials masked.
                        type: string
                      sessionId:
                        description: The client's Spark Connect session.
                        type: string
                      tags:
                        description: The tags that the client had set with addTag.
                        items:
                          type: string
                        type: array
                      truncated:
                        description: Whether the query was cut at 16 KiB.
                        type: boolean
                      writes:
                        description: Whether it may change data.
                        type: boolean
                    required:
                    - operationId
                    - query
                    - sessionId
                    type: object
                  origin:
                    description: "Where it came from: the ;origin= of a client's URL, its kind of client, or any word of yours."
                    maxLength: 40
                    nullable: true
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                  parameters:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: >-
                      Text values. SQL refers to one as :name, and an application's arguments as
                      {{name}}.
                    maxProperties: 100
                    type: object
                  retries:
                    description: Without this, it is never run a second time.
                    nullable: true
                    properties:
                      backoff:
                        description: >-
                          The wait before the first of them, 10s by default. It doubles each time, up to
                          an hour.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero, such as 90s, 1h30m or 1d
                          rule: >-
                            self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                            ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                      limit:
                        description: >-
                          How many more attempts may follow one that failed, or whose outcome is unknown.
                          Each starts from the beginning.
                        format: int32
                        maximum: 100.0
                        minimum: 0.0
                        type: integer
                    required:
                    - limit
                    type: object
                  runTimeout:
                    description: How long each attempt may run before it is stopped.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 1h30m or 1d
                      rule: >-
                        self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                        ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                  runtime:
                    description: "For an application: laid over its cluster's runtime, or the installation's. Maps merge, and lists replace."
                    nullable: true
                    properties:
                      catalogs:
                        description: Where tables live. Rekindle adds the jars and the settings that each needs.
                        items:
                          properties:
                            default:
                              description: Whether new sessions start in it.
                              nullable: true
                              type: boolean
                            delta:
                              description: Delta Lake. Its tables can be used by path, or by name with a metastore.
                              nullable: true
                              properties:
                                version:
                                  description: The version of Delta Lake, in place of the one that Rekindle picks.
                                  nullable: true
                                  type: string
                              type: object
                            hive:
                              description: A Hive metastore, which makes Spark's own catalog last.
                              nullable: true
                              properties:
                                uri:
                                  description: Such as thrift://metastore:9083.
                                  type: string
                                warehouse:
                                  description: Where new databases are stored, such as s3a://lake/warehouse.
                                  type: string
                              required:
                              - uri
                              - warehouse
                              type: object
                            hudi:
                              description: Apache Hudi. Its tables can be used by path, or by name with a metastore.
                              nullable: true
                              properties:
                                inlineTableServices:
                                  description: >-
                                    Whether writes also compact, cluster and clean. Turn it off where another job
                                    does that. The default is true.
                                  nullable: true
                                  type: boolean
                                lockProvider:
                                  description: >-
                                    How writers keep out of each other's way. Every writer of a table must use the
                                    same.
                                  properties:
                                    region:
                                      description: "For dynamodb: that table's region."
                                      nullable: true
                                      type: string
                                    table:
                                      description: "For dynamodb: the table of locks."
                                      nullable: true
                                      type: string
                                    type:
                                      description: |-
                                        storage suits S3 and GCS, and fileSystem suits HDFS and volumes. inProcess is safe only if no other cluster
                                        writes the tables.
                                      enum:
                                      - storage
                                      - fileSystem
                                      - zookeeper
                                      - dynamodb
                                      - inProcess
                                      type: string
                                    url:
                                      description: "For zookeeper: its host:port."
                                      nullable: true
                                      type: string
                                  required:
                                  - type
                                  type: object
                                version:
                                  description: The version of Hudi, in place of the one that Rekindle picks.
                                  nullable: true
                                  type: string
                              required:
                              - lockProvider
                              type: object
                            iceberg:
                              description: An Apache Iceberg catalog.
                              nullable: true
                              properties:
                                properties:
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                  description: Further properties of the catalog, such as jdbc.user or s3.endpoint.
                                  nullable: true
                                  type: object
                                propertiesFrom:
                                  description: Those whose values come from Secrets, such as jdbc.password or credential.
                                  items:
                                    properties:
                                      key:
                                        description: The property to set.
                                        type: string
                                      secretKeyRef:
                                        description: One key of a Secret or ConfigMap in the same namespace.
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            description: Whether to start without it if it is missing.
                                            nullable: true
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - key
                                    - secretKeyRef
                                    type: object
                                  nullable: true
                                  type: array
                                readOnly:
                                  description: >-
                                    Mount the claim read-only, so that this cluster can run beside the one that
                                    writes.
                                  nullable: true
                                  type: boolean
                                type:
                                  description: Where the catalog is kept. With volumeClaimName, the default is hadoop.
                                  enum:
                                  - rest
                                  - jdbc
                                  - glue
                                  - hadoop
                                  - hive
                                  - null
                                  nullable: true
                                  type: string
                                uri:
                                  description: The address of a rest, jdbc or hive catalog.
                                  nullable: true
                                  type: string
                                version:
                                  description: The version of Iceberg, in place of the one that Rekindle picks.
                                  nullable: true
                                  type: string
                                volumeClaimName:
                                  description: |-
                                    A PersistentVolumeClaim to keep the warehouse on. It must be ReadWriteMany, or all pods must share a node. Only
                                    one driver at a time may write to it.
                                  nullable: true
                                  type: string
                                warehouse:
                                  description: >-
                                    Where tables are stored. With volumeClaimName, a folder on that volume; the
                                    default is warehouse.
                                  nullable: true
                                  type: string
                              type: object
                            name:
                              description: The name by which SQL refers to it.
                              maxLength: 128
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set one of iceberg, delta, hudi and hive; only hive can go with delta or hudi
                            rule: "has(self.iceberg) ? !has(self.delta) && !has(self.hudi) && !has(self.hive) : has(self.hive) ? !(has(self.delta) && has(self.hudi)) : has(self.delta) != has(self.hudi)"
                          - message: >-
                              delta, hudi and hive extend Spark's own catalog, so their name is
                              spark_catalog; iceberg needs another
                            rule: has(self.iceberg) == (self.name != 'spark_catalog')
                        maxItems: 32
                        nullable: true
                        type: array
                      dependencies:
                        description: Libraries and files that Spark loads at start.
                        nullable: true
                        properties:
                          cacheClaimName:
                            description: |-
                              A PersistentVolumeClaim that keeps Maven packages between starts. The default is a catalog's claim, if one has
                              any; without, each pod fetches them.
                            nullable: true
                            type: string
                          connectors:
                            description: >-
                              Object stores to add the jars for. They use the pod's workload identity, where
                              it has one.
                            items:
                              description: An object store that Spark can read and write by URL.
                              enum:
                              - s3
                              - gcs
                              - azure
                              type: string
                            nullable: true
                            type: array
                          files:
                            description: Files to put in each working directory, likewise.
                            items:
                              type: string
                            nullable: true
                            type: array
                          jars:
                            description: Jars, by URL, or as local:///path for one in the image or on a volume.
                            items:
                              type: string
                            nullable: true
                            type: array
                          packages:
                            description: Maven packages, as group:artifact:version.
                            items:
                              type: string
                            nullable: true
                            type: array
                          pyFiles:
                            description: Python files and zip archives, likewise.
                            items:
                              type: string
                            nullable: true
                            type: array
                          repositories:
                            description: Maven repositories to use in place of Maven Central, such as a mirror.
                            items:
                              type: string
                            nullable: true
                            type: array
                        type: object
                      driver:
                        description: The driver's size and pod.
                        nullable: true
                        properties:
                          coreLimit:
                            description: The pod's CPU limit. There is none unless this is set.
                            x-kubernetes-preserve-unknown-fields: true
                          cores:
                            description: >-
                              The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                              up.
                            x-kubernetes-preserve-unknown-fields: true
                          memory:
                            description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                            maxLength: 16
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size with a unit, such as 512m, 4g or 4Gi
                              rule: >-
                                type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                                ?[kKmMgGtT][iI]?[bB]?$')
                            - message: must be at least 512m, the least heap that Spark starts in
                              rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                          memoryOverheadFactor:
                            description: >-
                              Memory beyond the heap, for the JVM itself and for Python, as a share of the
                              heap. It is at least 384 MiB.
                            format: double
                            maximum: 100.0
                            minimum: 0.0
                            nullable: true
                            type: number
                          podTemplate:
                            description: >-
                              A pod template to start from. The container named spark, or else the one with
                              no image, is Spark's.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      env:
                        description: Environment variables for the driver and the executors.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              x-kubernetes-preserve-unknown-fields: true
                            valueFrom:
                              description: "Where the value comes from, as in a pod: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        nullable: true
                        type: array
                      eventLog:
                        description: >-
                          Keeps Spark's event log, from which a History Server shows the UI of a driver
                          that has gone.
                        nullable: true
                        properties:
                          dir:
                            description: |-
                              A folder that exists, such as s3a://logs/spark. With volumeClaimName, a folder on that volume; the default is
                              events.
                            maxLength: 1024
                            minLength: 1
                            nullable: true
                            type: string
                          historyServer:
                            description: >-
                              The URL of a History Server that reads that folder. Each execution then links
                              to it.
                            maxLength: 1024
                            nullable: true
                            pattern: ^https?://\S+$
                            type: string
                          volumeClaimName:
                            description: >-
                              A PersistentVolumeClaim to keep it on. It must be ReadWriteMany, or all pods
                              must share a node.
                            nullable: true
                            type: string
                        type: object
                      executors:
                        description: The executors' size, number and pods.
                        nullable: true
                        properties:
                          coreLimit:
                            description: The pod's CPU limit. There is none unless this is set.
                            x-kubernetes-preserve-unknown-fields: true
                          cores:
                            description: >-
                              The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                              up.
                            x-kubernetes-preserve-unknown-fields: true
                          initial:
                            description: The number to start with.
                            format: int32
                            minimum: 0.0
                            nullable: true
                            type: integer
                          max:
                            description: >-
                              The most to scale to. With 0, Spark runs in the driver alone; auto leaves it to
                              the quota and the installation.
                            maxLength: 8
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a count of zero or more, or auto
                              rule: "type(self) == int ? self >= 0 : self.matches('^(auto|[0-9]+)$')"
                          memory:
                            description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                            maxLength: 16
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size with a unit, such as 512m, 4g or 4Gi
                              rule: >-
                                type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                                ?[kKmMgGtT][iI]?[bB]?$')
                            - message: must be at least 512m, the least heap that Spark starts in
                              rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                          memoryOverheadFactor:
                            description: >-
                              Memory beyond the heap, for the JVM itself and for Python, as a share of the
                              heap. It is at least 384 MiB.
                            format: double
                            maximum: 100.0
                            minimum: 0.0
                            nullable: true
                            type: number
                          min:
                            description: The fewest executors to keep while the cluster is awake.
                            format: int32
                            minimum: 0.0
                            nullable: true
                            type: integer
                          podTemplate:
                            description: >-
                              A pod template to start from. The container named spark, or else the one with
                              no image, is Spark's.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be above max
                          rule: "!has(self.min) || !has(self.max) || type(self.max) != int || self.min <= self.max"
                        - message: initial must not be above max
                          rule: "!has(self.initial) || !has(self.max) || type(self.max) != int || self.initial <= self.max"
                        - message: initial must not be below min
                          rule: "!has(self.min) || !has(self.initial) || self.min <= self.initial"
                      image:
                        description: A Spark image laid out like apache/spark, version 4.0 or later.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                      serviceAccountName:
                        description: |-
                          The account that the driver and executors run as, for workload identity. The default is rekindle-spark, which
                          Rekindle creates.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      sparkConf:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: >-
                          Spark properties. Quote values such as versions and ids, which YAML would read
                          as numbers and alter.
                        nullable: true
                        type: object
                      sparkConfFrom:
                        description: Spark properties whose values come from Secrets, read at each start.
                        items:
                          properties:
                            key:
                              description: The property to set.
                              type: string
                            secretKeyRef:
                              description: One key of a Secret or ConfigMap in the same namespace.
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  description: Whether to start without it if it is missing.
                                  nullable: true
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - key
                          - secretKeyRef
                          type: object
                        nullable: true
                        type: array
                      sparkVersion:
                        description: >-
                          The image's Spark version, such as "4.1.4", where its tag does not say. Put it
                          in quotes.
                        nullable: true
                        type: string
                    type: object
                  sql:
                    description: SQL to run on the cluster, which it wakes.
                    nullable: true
                    properties:
                      text:
                        description: >-
                          Statements, with semicolons between. They run in order, in one new session,
                          until one fails.
                        maxLength: 262144
                        minLength: 1
                        type: string
                    required:
                    - text
                    type: object
                  startTimeout:
                    description: How long it may wait, for the queue, its cluster or its pod, before it fails.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 1h30m or 1d
                      rule: >-
                        self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                        ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                  startedBy:
                    description: The Kubernetes user who started it. If you set it, it must be you.
                    maxLength: 1024
                    nullable: true
                    type: string
                  ttlAfterFinished:
                    description: >-
                      How long it is kept after its end. Leave this out if Git holds it, or Git would
                      run it again.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 1h30m or 1d
                      rule: >-
                        self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                        ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                type: object
                x-kubernetes-validations:
                - message: set exactly one of sql, maintenance and application
                  rule: "[has(self.observed), has(self.sql), has(self.maintenance), has(self.application)].exists_one(set, set)"
                - message: set clusterRef.name to the cluster to run on
                  rule: has(self.clusterRef) || has(self.application)
                - message: only an application has a runtime; SQL and maintenance run in their cluster's
                  rule: "!has(self.runtime) || has(self.application)"
              timeZone:
                description: The IANA time zone of the schedule, such as Europe/Berlin. The default is UTC.
                nullable: true
                type: string
            required:
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              active:
                description: The runs that have not ended.
                format: int32
                nullable: true
                type: integer
              conditions:
                description: >-
                  Ready is true unless the spec cannot work or a run cannot be created, whatever
                  became of the last run.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastRun:
                nullable: true
                properties:
                  name:
                    description: The name of its SparkExecution.
                    type: string
                  phase:
                    enum:
                    - Pending
                    - Running
                    - Succeeded
                    - Failed
                    - Cancelled
                    - Unknown
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - name
                - phase
                - time
                type: object
              nextRunTime:
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status answers.
                format: int64
                nullable: true
                type: integer
              observedSchedule:
                description: The schedule and the time zone that nextRunTime follows from.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: SparkJob
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 52 characters and no dot, as its runs are named
            after it
          rule: self.metadata.name.size() <= 52 && !self.metadata.name.contains('.')
        - message: >-
            spec.template takes neither observed nor cancel; set spec.suspend to stop new
            runs
          rule: "!has(self.spec.template.observed) && !has(self.spec.template.cancel)"
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    helm.sh/resource-policy: keep
  name: sparkpools.rekindle.dev
spec:
  group: rekindle.dev
  names:
    categories:
    - rekindle
    kind: SparkPool
    plural: sparkpools
    shortNames:
    - rkp
    singular: sparkpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.standby
      name: Standby
      type: integer
    - jsonPath: .status.warm
      name: Warm
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Drivers that are started, warmed up and not yet used, for clusters to claim
          when they wake.
        properties:
          spec:
            default: {}
            properties:
              runtime:
                default: {}
                description: How to start Spark, for the standbys and for each cluster that names this pool.
                properties:
                  catalogs:
                    description: Where tables live. Rekindle adds the jars and the settings that each needs.
                    items:
                      properties:
                        default:
                          description: Whether new sessions start in it.
                          nullable: true
                          type: boolean
                        delta:
                          description: Delta Lake. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            version:
                              description: The version of Delta Lake, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          type: object
                        hive:
                          description: A Hive metastore, which makes Spark's own catalog last.
                          nullable: true
                          properties:
                            uri:
                              description: Such as thrift://metastore:9083.
                              type: string
                            warehouse:
                              description: Where new databases are stored, such as s3a://lake/warehouse.
                              type: string
                          required:
                          - uri
                          - warehouse
                          type: object
                        hudi:
                          description: Apache Hudi. Its tables can be used by path, or by name with a metastore.
                          nullable: true
                          properties:
                            inlineTableServices:
                              description: >-
                                Whether writes also compact, cluster and clean. Turn it off where another job
                                does that. The default is true.
                              nullable: true
                              type: boolean
                            lockProvider:
                              description: >-
                                How writers keep out of each other's way. Every writer of a table must use the
                                same.
                              properties:
                                region:
                                  description: "For dynamodb: that table's region."
                                  nullable: true
                                  type: string
                                table:
                                  description: "For dynamodb: the table of locks."
                                  nullable: true
                                  type: string
                                type:
                                  description: |-
                                    storage suits S3 and GCS, and fileSystem suits HDFS and volumes. inProcess is safe only if no other cluster
                                    writes the tables.
                                  enum:
                                  - storage
                                  - fileSystem
                                  - zookeeper
                                  - dynamodb
                                  - inProcess
                                  type: string
                                url:
                                  description: "For zookeeper: its host:port."
                                  nullable: true
                                  type: string
                              required:
                              - type
                              type: object
                            version:
                              description: The version of Hudi, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                          required:
                          - lockProvider
                          type: object
                        iceberg:
                          description: An Apache Iceberg catalog.
                          nullable: true
                          properties:
                            properties:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Further properties of the catalog, such as jdbc.user or s3.endpoint.
                              nullable: true
                              type: object
                            propertiesFrom:
                              description: Those whose values come from Secrets, such as jdbc.password or credential.
                              items:
                                properties:
                                  key:
                                    description: The property to set.
                                    type: string
                                  secretKeyRef:
                                    description: One key of a Secret or ConfigMap in the same namespace.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: Whether to start without it if it is missing.
                                        nullable: true
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - key
                                - secretKeyRef
                                type: object
                              nullable: true
                              type: array
                            readOnly:
                              description: >-
                                Mount the claim read-only, so that this cluster can run beside the one that
                                writes.
                              nullable: true
                              type: boolean
                            type:
                              description: Where the catalog is kept. With volumeClaimName, the default is hadoop.
                              enum:
                              - rest
                              - jdbc
                              - glue
                              - hadoop
                              - hive
                              - null
                              nullable: true
                              type: string
                            uri:
                              description: The address of a rest, jdbc or hive catalog.
                              nullable: true
                              type: string
                            version:
                              description: The version of Iceberg, in place of the one that Rekindle picks.
                              nullable: true
                              type: string
                            volumeClaimName:
                              description: |-
                                A PersistentVolumeClaim to keep the warehouse on. It must be ReadWriteMany, or all pods must share a node. Only
                                one driver at a time may write to it.
                              nullable: true
                              type: string
                            warehouse:
                              description: >-
                                Where tables are stored. With volumeClaimName, a folder on that volume; the
                                default is warehouse.
                              nullable: true
                              type: string
                          type: object
                        name:
                          description: The name by which SQL refers to it.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of iceberg, delta, hudi and hive; only hive can go with delta or hudi
                        rule: "has(self.iceberg) ? !has(self.delta) && !has(self.hudi) && !has(self.hive) : has(self.hive) ? !(has(self.delta) && has(self.hudi)) : has(self.delta) != has(self.hudi)"
                      - message: >-
                          delta, hudi and hive extend Spark's own catalog, so their name is
                          spark_catalog; iceberg needs another
                        rule: has(self.iceberg) == (self.name != 'spark_catalog')
                    maxItems: 32
                    nullable: true
                    type: array
                  dependencies:
                    description: Libraries and files that Spark loads at start.
                    nullable: true
                    properties:
                      cacheClaimName:
                        description: |-
                          A PersistentVolumeClaim that keeps Maven packages between starts. The default is a catalog's claim, if one has
                          any; without, each pod fetches them.
                        nullable: true
                        type: string
                      connectors:
                        description: >-
                          Object stores to add the jars for. They use the pod's workload identity, where
                          it has one.
                        items:
                          description: An object store that Spark can read and write by URL.
                          enum:
                          - s3
                          - gcs
                          - azure
                          type: string
                        nullable: true
                        type: array
                      files:
                        description: Files to put in each working directory, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      jars:
                        description: Jars, by URL, or as local:///path for one in the image or on a volume.
                        items:
                          type: string
                        nullable: true
                        type: array
                      packages:
                        description: Maven packages, as group:artifact:version.
                        items:
                          type: string
                        nullable: true
                        type: array
                      pyFiles:
                        description: Python files and zip archives, likewise.
                        items:
                          type: string
                        nullable: true
                        type: array
                      repositories:
                        description: Maven repositories to use in place of Maven Central, such as a mirror.
                        items:
                          type: string
                        nullable: true
                        type: array
                    type: object
                  driver:
                    description: The driver's size and pod.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  env:
                    description: Environment variables for the driver and the executors.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          x-kubernetes-preserve-unknown-fields: true
                        valueFrom:
                          description: "Where the value comes from, as in a pod: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  eventLog:
                    description: >-
                      Keeps Spark's event log, from which a History Server shows the UI of a driver
                      that has gone.
                    nullable: true
                    properties:
                      dir:
                        description: |-
                          A folder that exists, such as s3a://logs/spark. With volumeClaimName, a folder on that volume; the default is
                          events.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                      historyServer:
                        description: >-
                          The URL of a History Server that reads that folder. Each execution then links
                          to it.
                        maxLength: 1024
                        nullable: true
                        pattern: ^https?://\S+$
                        type: string
                      volumeClaimName:
                        description: >-
                          A PersistentVolumeClaim to keep it on. It must be ReadWriteMany, or all pods
                          must share a node.
                        nullable: true
                        type: string
                    type: object
                  executors:
                    description: The executors' size, number and pods.
                    nullable: true
                    properties:
                      coreLimit:
                        description: The pod's CPU limit. There is none unless this is set.
                        x-kubernetes-preserve-unknown-fields: true
                      cores:
                        description: >-
                          The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded
                          up.
                        x-kubernetes-preserve-unknown-fields: true
                      initial:
                        description: The number to start with.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      max:
                        description: >-
                          The most to scale to. With 0, Spark runs in the driver alone; auto leaves it to
                          the quota and the installation.
                        maxLength: 8
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a count of zero or more, or auto
                          rule: "type(self) == int ? self >= 0 : self.matches('^(auto|[0-9]+)$')"
                      memory:
                        description: The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
                        maxLength: 16
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 512m, 4g or 4Gi
                          rule: >-
                            type(self) == string && self.matches('^[0-9]+([.][0-9]+)?
                            ?[kKmMgGtT][iI]?[bB]?$')
                        - message: must be at least 512m, the least heap that Spark starts in
                          rule: "type(self) != string || !self.matches('^[0-9]+([.][0-9]+)? ?[kKmMgG]') || double(self.find('[0-9.]+')) >= (self.matches('[gG]') ? 0.5 : self.matches('[mM]') ? 512.0 : 524288.0)"
                      memoryOverheadFactor:
                        description: >-
                          Memory beyond the heap, for the JVM itself and for Python, as a share of the
                          heap. It is at least 384 MiB.
                        format: double
                        maximum: 100.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      min:
                        description: The fewest executors to keep while the cluster is awake.
                        format: int32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      podTemplate:
                        description: >-
                          A pod template to start from. The container named spark, or else the one with
                          no image, is Spark's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: "!has(self.min) || !has(self.max) || type(self.max) != int || self.min <= self.max"
                    - message: initial must not be above max
                      rule: "!has(self.initial) || !has(self.max) || type(self.max) != int || self.initial <= self.max"
                    - message: initial must not be below min
                      rule: "!has(self.min) || !has(self.initial) || self.min <= self.initial"
                  image:
                    description: A Spark image laid out like apache/spark, version 4.0 or later.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  serviceAccountName:
                    description: |-
                      The account that the driver and executors run as, for workload identity. The default is rekindle-spark, which
                      Rekindle creates.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  sparkConf:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Spark properties. Quote values such as versions and ids, which YAML would read
                      as numbers and alter.
                    nullable: true
                    type: object
                  sparkConfFrom:
                    description: Spark properties whose values come from Secrets, read at each start.
                    items:
                      properties:
                        key:
                          description: The property to set.
                          type: string
                        secretKeyRef:
                          description: One key of a Secret or ConfigMap in the same namespace.
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              description: Whether to start without it if it is missing.
                              nullable: true
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - key
                      - secretKeyRef
                      type: object
                    nullable: true
                    type: array
                  sparkVersion:
                    description: >-
                      The image's Spark version, such as "4.1.4", where its tag does not say. Put it
                      in quotes.
                    nullable: true
                    type: string
                type: object
              standby:
                default: 1
                description: How many drivers to keep ready, each with its initial executors.
                format: int32
                maximum: 100.0
                minimum: 0.0
                type: integer
              windows:
                description: Recurring windows outside which the pool is empty. With none, it is always full.
                items:
                  properties:
                    duration:
                      description: How long it stays open.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero, such as 90s, 1h30m or 1d
                        rule: >-
                          self.matches('^([0-9]{1,6}([.][0-9]{1,3})?
                          ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$') && self.matches('[1-9]')
                    schedule:
                      description: When the window opens, as a cron expression such as "0 8 * * 1-5".
                      maxLength: 128
                      minLength: 1
                      type: string
                    timeZone:
                      description: The IANA time zone of the schedule, such as Europe/Berlin. The default is UTC.
                      nullable: true
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 32
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              conditions:
                description: >-
                  Ready is true when all the standbys that are due are warm. Reconciling and
                  Stalled appear while true.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation of the spec that this status answers.
                format: int64
                nullable: true
                type: integer
              starting:
                description: The standbys that are starting or warming up.
                format: int32
                nullable: true
                type: integer
              starts:
                description: How many drivers have been started. The next driver's name derives from it.
                format: int64
                nullable: true
                type: integer
              warm:
                description: The standbys that are warm.
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: SparkPool
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 63 characters and no dot, as it goes into
            labels and the service ID
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
