# The operator, then a team's clusters. Put your own repositories and image in. Flux reads the conditions as they are.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: rekindle, namespace: flux-system}
spec: {url: "https://git.example.com/platform/rekindle.git", ref: {branch: main}, interval: 10m}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: rekindle, namespace: flux-system}
spec:
  interval: 10m
  releaseName: rekindle
  targetNamespace: rekindle-system
  install: {createNamespace: true}
  chart:
    spec: {chart: charts/rekindle, sourceRef: {kind: GitRepository, name: rekindle}}
  values:
    image: {repository: registry.example.com/rekindle}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: team-a-spark, namespace: flux-system}
spec: {url: "https://git.example.com/team-a/spark.git", ref: {branch: main}, interval: 1m}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: team-a-spark, namespace: flux-system}
spec:
  interval: 10m
  # The CRDs may not be there yet.
  retryInterval: 1m
  sourceRef: {kind: GitRepository, name: team-a-spark}
  path: clusters
  targetNamespace: team-a
  prune: true
  wait: true
