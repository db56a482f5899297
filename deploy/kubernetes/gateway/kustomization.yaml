# kubectl apply -k deploy/kubernetes/gateway, once the Secrets of docs/deployment.md exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenantry
resources: [deployment.yaml, service.yaml]
images:
  - name: tenantry
    newName: registry.example.com/tenantry
    newTag: 0.1.0
configMapGenerator:
  - name: tenantry-policy
    files: [policy.toml]
    # With a fixed name, a new policy is reloaded in place. New ports or clusters need a restart.
    options: { disableNameSuffixHash: true }
