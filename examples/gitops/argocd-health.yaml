# Teaches Argo CD the health of Rekindle's kinds. Merge it into argocd-cm:
#   kubectl patch configmap argocd-cm -n argocd --patch-file examples/gitops/argocd-health.yaml
data:
  resource.customizations.health.rekindle.dev_SparkCluster: &health |
    local status = obj.status or {}
    if (status.observedGeneration or -1) < obj.metadata.generation then
      return {status = "Progressing", message = "The operator has not seen this spec yet."}
    end
    local health = {status = "Progressing"}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Stalled" and condition.status == "True" then
        return {status = "Degraded", message = condition.reason .. ": " .. condition.message}
      elseif condition.type == "Ready" then
        health = {status = condition.status == "True" and "Healthy" or "Progressing", message = condition.message}
      end
    end
    return health
  resource.customizations.health.rekindle.dev_SparkExecution: *health
  resource.customizations.health.rekindle.dev_SparkJob: *health
  resource.customizations.health.rekindle.dev_SparkPool: *health
