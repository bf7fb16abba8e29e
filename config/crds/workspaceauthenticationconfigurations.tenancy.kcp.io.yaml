# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaceauthenticationconfigurations.tenancy.kcp.io
spec:
  group: tenancy.kcp.io
  names:
    categories:
    - kcp
    kind: WorkspaceAuthenticationConfiguration
    listKind: WorkspaceAuthenticationConfigurationList
    plural: workspaceauthenticationconfigurations
    singular: workspaceauthenticationconfiguration
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Token issuers, for the workspaces of each type that names this object.
        properties:
          apiVersion:
            description: The object's group and version.
            type: string
          kind:
            description: The object's kind.
            type: string
          metadata:
            type: object
          spec:
            description: The issuers.
            properties:
              jwt:
                description: One for each OpenID Connect issuer.
                items:
                  properties:
                    claimMappings:
                      description: How claims become a user.
                      properties:
                        extra:
                          description: Further attributes of the user.
                          items:
                            properties:
                              key:
                                description: The attribute, as a path under a domain.
                                type: string
                              valueExpression:
                                description: A CEL expression over `claims` that gives its values.
                                type: string
                            required:
                            - key
                            - valueExpression
                            type: object
                          type: array
                        groups:
                          description: The user's groups.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                            prefix:
                              description: Put before the claim's value.
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: either claim or expression must be specified
                            rule: has(self.claim) || has(self.expression)
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                          - message: prefix can only be specified when claim is specified
                            rule: has(self.claim) || !has(self.prefix)
                        uid:
                          description: The user's id.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                        username:
                          description: The user's name.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                            prefix:
                              description: Put before the claim's value.
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: either claim or expression must be specified
                            rule: has(self.claim) || has(self.expression)
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                          - message: prefix can only be specified when claim is specified
                            rule: has(self.claim) || !has(self.prefix)
                      type: object
                    claimValidationRules:
                      description: What a token's claims must satisfy.
                      items:
                        properties:
                          claim:
                            description: A claim that must be present.
                            minLength: 1
                            type: string
                          expression:
                            description: A CEL expression over `claims` that must be true.
                            minLength: 1
                            type: string
                          message:
                            description: What is reported if it is not.
                            minLength: 1
                            type: string
                          requiredValue:
                            description: The value that it must have.
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: either claim or expression must be specified
                          rule: has(self.claim) || has(self.expression)
                        - message: claim and expression cannot both be specified
                          rule: "!has(self.claim) || !has(self.expression)"
                        - message: requiredValue can only be specified when claim is specified
                          rule: "has(self.requiredValue) ? has(self.claim) : has(self.expression)"
                        - message: message can only be specified when expression is specified
                          rule: "has(self.message) ? has(self.expression) : has(self.claim)"
                      type: array
                    issuer:
                      description: Who signs the tokens, and for whom.
                      properties:
                        audienceMatchPolicy:
                          description: MatchAny, if there are several audiences.
                          type: string
                        audiences:
                          description: The accepted values of the `aud` claim.
                          items:
                            type: string
                          type: array
                        certificateAuthority:
                          description: The PEM certificates that the issuer's certificate must chain to.
                          type: string
                        discoveryURL:
                          description: Where the discovery document is, if not below the issuer's URL.
                          type: string
                        url:
                          description: The value of the `iss` claim.
                          type: string
                      required:
                      - url
                      type: object
                    userValidationRules:
                      description: What that user must satisfy.
                      items:
                        properties:
                          expression:
                            description: A CEL expression over `user` that must be true.
                            type: string
                          message:
                            description: What is reported if it is not.
                            type: string
                        required:
                        - expression
                        - message
                        type: object
                      type: array
                  required:
                  - claimMappings
                  - issuer
                  type: object
                type: array
            required:
            - jwt
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
