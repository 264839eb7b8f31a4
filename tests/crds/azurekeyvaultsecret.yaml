# Like the real one, it stores v2beta1 while discovery prefers v1, whose schema has no ConfigMap output and no
# azureIdentity. A write through v1 drops them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: azurekeyvaultsecrets.spv.no
spec:
  group: spv.no
  scope: Namespaced
  names: {kind: AzureKeyVaultSecret, plural: azurekeyvaultsecrets, shortNames: [akvs]}
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                output:
                  type: object
                  properties:
                    secret: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    transform: {type: array, items: {type: string}}
                vault:
                  type: object
                  properties:
                    name: {type: string}
                    object: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                lastAzureUpdate: {type: string}
                secretHash: {type: string}
                secretName: {type: string}
    - name: v2beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
