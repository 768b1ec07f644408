# The operator, then a team's clusters. Put your own repositories and image in.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: rekindle, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/rekindle.git
    targetRevision: main
    path: charts/rekindle
    helm:
      valuesObject:
        image: {repository: registry.example.com/rekindle}
  destination: {server: "https://kubernetes.default.svc", namespace: rekindle-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: team-a-spark, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/team-a/spark.git", targetRevision: main, path: clusters}
  destination: {server: "https://kubernetes.default.svc", namespace: team-a}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The CRDs may not be there yet.
    retry: {limit: 5}
