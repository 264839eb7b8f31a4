# Gives each DriftReport a health status and a message in Argo CD. A report is owned by the object that it describes,
# so Argo CD shows it below that object in the resource tree.
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/health.yaml
data:
  resource.customizations.health.syncproof.dev_DriftReport: |
    local status = obj.status or {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        if condition.status == "True" then
          return { status = "Healthy", message = condition.message }
        end
        local message = condition.reason .. ": " .. (condition.message or "")
        if condition.status == "False" then
          local worst = (status.findings or {})[1] or {}
          if worst.fix ~= nil and worst.fix ~= "" then
            message = message .. " Fix: " .. worst.fix
          end
          return { status = "Degraded", message = message }
        elseif condition.reason == "Restarting" then
          return { status = "Progressing", message = message }
        end
        return { status = "Unknown", message = message }
      end
    end
    return { status = "Progressing", message = "Not checked yet" }
